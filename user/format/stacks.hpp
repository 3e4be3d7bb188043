#pragma once

#include "report/report.hpp"

namespace corebusy {

struct NamedStack {
  std::vector<std::string> frames;  // outermost first; the kernel's end in "_[k]"
  const Usage* usage = nullptr;
};

// Heaviest first.
std::vector<NamedStack> stacks_of(const Report& report, const Row& row);
// Every row's, each below the row's CPU, cgroup and command, as a flame graph has them.
std::vector<NamedStack> rooted_stacks(const Report& report);

}  // namespace corebusy
