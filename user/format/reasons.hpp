#pragma once

#include <algorithm>
#include <string>
#include <vector>

namespace corebusy {

// A reason, with all that it is the reason for.
struct SharedReason {
  std::string reason;
  std::vector<std::string> subjects;
};

// Keeps the order in which they came, and each subject once.
inline void gather(std::vector<SharedReason>& all, const std::string& subject,
                   const std::string& reason) {
  auto shared = std::ranges::find(all, reason, &SharedReason::reason);
  if (shared == all.end()) shared = all.insert(shared, {reason, {}});
  if (std::ranges::count(shared->subjects, subject) == 0) shared->subjects.push_back(subject);
}

}  // namespace corebusy
