#pragma once

#include <unordered_map>

#include "cli/options.hpp"
#include "model/window.hpp"

namespace corebusy {

// Narrows recorded windows to the tasks that -p, -G and --comm all allow.
class TaskFilter {
 public:
  explicit TaskFilter(const Options& options);

  [[nodiscard]] bool is_set() const { return !subject_.empty(); }
  // Such as "PID 12, cgroup /jobs".
  [[nodiscard]] const std::string& subject() const { return subject_; }
  [[nodiscard]] bool has_matched() const { return has_matched_; }

  void apply_to(Window& window);

 private:
  bool allows(const Task& task);
  [[nodiscard]] bool is_in_cgroup(std::string_view path) const;

  std::vector<int> pids_;  // sorted
  std::vector<std::string> comms_;
  std::string cgroup_;
  std::string cgroup_path_;  // empty for the root
  std::string subject_;
  std::unordered_map<std::string, bool> known_cgroups_;
  bool has_matched_ = false;
};

}  // namespace corebusy
