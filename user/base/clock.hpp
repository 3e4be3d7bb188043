#pragma once

#include <cstdint>
#include <ctime>

namespace corebusy {

inline constexpr uint64_t second_ns = 1'000'000'000;

inline uint64_t clock_ns(clockid_t clock = CLOCK_MONOTONIC) {
  timespec now{};
  clock_gettime(clock, &now);
  return now.tv_sec * second_ns + now.tv_nsec;
}

inline timespec to_timespec(uint64_t ns) {
  return {.tv_sec = static_cast<time_t>(ns / second_ns),
          .tv_nsec = static_cast<long>(ns % second_ns)};
}

}  // namespace corebusy
