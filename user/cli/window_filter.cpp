#include "cli/window_filter.hpp"

#include <algorithm>
#include <utility>

namespace corebusy {

void WindowFilter::skip(const Window& window) {
  skipped_ns_ = window.elapsed_ns;
  unreported_cpu_ns_ += window.self_cpu_ns;
}

void WindowFilter::apply_to(Window& window) {
  window.elapsed_ns -= skipped_ns_;
  window.self_cpu_ns += std::exchange(unreported_cpu_ns_, 0);
  if (tids_.empty()) return;
  const auto is_of_another = [&](const auto& row) {
    return std::ranges::count(tids_, row.task.tid) == 0;
  };
  std::erase_if(window.tasks, is_of_another);
  std::erase_if(window.code, is_of_another);
  std::erase_if(window.samples, is_of_another);
}

}  // namespace corebusy
