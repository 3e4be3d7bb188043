#pragma once

#include <chrono>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace corebusy {

inline constexpr int max_cpus = 8192;  // the kernel's own limit

// These throw a usage Error that shows the right form.
std::vector<int> parse_cpu_list(std::string_view text);  // sorted, without repeats
std::chrono::nanoseconds parse_duration(std::string_view text);

std::string cpu_list_text(std::span<const int> cpus);
// With three digits and a unit, such as "1.25 ms".
std::string duration_text(double ns);

}  // namespace corebusy
