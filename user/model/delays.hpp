// What kept tasks from running, as it is measured and recorded.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "model/histogram.hpp"

namespace corebusy {

// Recordings hold these numbers.
enum Cause : uint8_t { Throttled, Waiting, Irq, Softirq, Nmi, Steal, SlowClock };
inline constexpr std::array all_causes{Throttled, Waiting, Irq, Softirq, Nmi, Steal, SlowClock};
inline constexpr std::array<std::string_view, all_causes.size()> cause_names{
    "throttled", "waiting", "irq", "softirq", "nmi", "steal", "slow_clock"};

// The sums for a task, or for all tasks of a CPU.
struct Delays {
  uint64_t held_ns = 0;  // from switch to switch, with all that interrupted it
  uint64_t waiting_ns = 0;
  uint64_t throttled_ns = 0;
  uint64_t irq_ns = 0;  // these three are parts of held_ns
  uint64_t softirq_ns = 0;
  uint64_t nmi_ns = 0;
  std::optional<uint64_t> steal_ns;  // its share of the CPU's, where that was read
  // These two delayed nobody: they came while idle, or were a kernel thread's own work.
  uint64_t harmless_irq_ns = 0;
  uint64_t harmless_softirq_ns = 0;
  uint64_t sleeping_ns = 0;
  uint64_t io_wait_ns = 0;
  uint64_t user_ticks_ns = 0;  // the kernel samples these two at its ticks
  uint64_t system_ticks_ns = 0;
  uint64_t voluntary_switches = 0;
  uint64_t involuntary_switches = 0;
  std::vector<Bucket> waits;

  Delays& operator+=(const Delays& more);
};

// What took time from the chosen tasks on one CPU.
struct Culprit {
  uint32_t cause = 0;
  std::string name;    // of a command, interrupt, softirq or NMI handler; a quota's is its cgroup
  std::string cgroup;  // of a command
  int cpu = -1;
  uint64_t ns = 0;
  uint64_t sampled_ns = 0;  // the part of that which is only apportioned
  bool is_own = false;      // one of the chosen tasks
  uint64_t quota_us = 0;
  uint64_t period_us = 0;

  [[nodiscard]] bool is_estimate() const { return sampled_ns > ns / 20; }
};

}  // namespace corebusy
