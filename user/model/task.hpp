#pragma once

#include <cstdint>
#include <string>

namespace corebusy {

// Labels for time that belongs to no task that we can name.
inline constexpr std::string_view idle_label = "[idle task]";
inline constexpr std::string_view interrupts_label = "[interrupts]";
inline constexpr std::string_view outside_label = "[outside]";
inline constexpr std::string_view overflow_label = "[overflow]";
inline constexpr std::string_view unknown_label = "[unknown]";
inline constexpr std::string_view unsampled_label = "[unsampled]";
// The roots of stacks whose outer frames are missing.
inline constexpr std::string_view truncated_label = "[truncated]";
inline constexpr std::string_view lost_stack_label = "[lost stack]";

struct Task {
  int pid = -1;  // -1 if it has none in our namespace
  int tid = -1;
  uint64_t process_start_ns = 0;  // tells apart the holders of one PID
  uint64_t thread_start_ns = 0;
  std::string comm;
  std::string process_name;
  std::string cgroup;
};

}  // namespace corebusy
