#pragma once

#include <cstdint>
#include <map>

#include "host/host.hpp"

namespace corebusy {

// Each is by CPU number.
std::map<int, uint64_t> steal_ns(const Host& host);

// The kernel keeps each row of /proc/interrupts in 32 bits, so sums wrap at 32 bits too.
struct InterruptCounts {
  uint32_t all = 0;
  std::optional<uint32_t> nmis;
};
std::map<int, InterruptCounts> interrupt_counts(const Host& host);

}  // namespace corebusy
