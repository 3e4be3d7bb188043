#pragma once

#include <span>

#include "model/window.hpp"

namespace corebusy {

// Takes out of a run's windows what is measured but was not asked for: the time of --delay or
// --warmup, and with -t the other threads of the process.
class WindowFilter {
 public:
  explicit WindowFilter(std::span<const int> tids) : tids_(tids) {}

  // For a window that is not shown. The run's time starts where it ends.
  void skip(const Window& window);
  void apply_to(Window& window);

 private:
  std::span<const int> tids_;
  uint64_t skipped_ns_ = 0;
  uint64_t unreported_cpu_ns_ = 0;
};

}  // namespace corebusy
