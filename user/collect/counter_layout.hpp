#pragma once

#include <array>
#include <vector>

#include "bpf/reading.h"
#include "model/activity.hpp"

namespace corebusy {

inline constexpr int no_slot = -1;

// Where the count of one of the plan's events comes from.
struct EventSource {
  // The hooks count all but the first kind themselves, which is cheaper than reading an event.
  enum class Kind { Counter, Clock, Switches, Migrations };

  Kind kind = Kind::Counter;
  int slot = no_slot;  // also if it is on no CPU
};

// Which counter is where in a cb_reading.
struct CounterLayout {
  std::array<int, role_names.size()> roles{no_slot, no_slot, no_slot, no_slot, no_slot};
  std::vector<EventSource> events;
  int heartbeat = no_slot;  // cpu-clock, which stops only if its CPU leaves
  int count = 0;
  int hot_count = 0;            // the first so many are also read at switches and samples
  bool has_hot_events = false;  // and not only roles
  uint64_t multiplexed = 0;     // a bit for each slot that may have to share its counter
  bool has_idle_clock = false;
};

// Turns the kernel's sums for a CPU, a task or a sample into an Activity.
class Converter {
 public:
  enum class Subject { Task, IdleTask };

  // `tsc_mhz` is 0 if it is unknown.
  Converter(const CounterLayout& layout, double tsc_mhz) : layout_(layout), tsc_mhz_(tsc_mhz) {}

  // `open_slots` has a bit for each counter that this CPU has.
  [[nodiscard]] Activity of_cpu(const cb_reading& sums, uint64_t open_slots) const;
  // Event rates are per `billed_ns`, if there is one.
  [[nodiscard]] Activity of_task(const cb_reading& sums, Subject subject,
                                 std::optional<uint64_t> billed_ns) const;

 private:
  [[nodiscard]] uint64_t busy_time(const cb_reading& sums, uint64_t slots) const;
  [[nodiscard]] Activity convert(const cb_reading& sums, uint64_t slots, uint64_t busy_ns,
                                 uint64_t cpu_time_ns) const;

  const CounterLayout& layout_;
  double tsc_mhz_;
};

// Sums are signed, and can end a little below zero.
inline uint64_t clock_of(const cb_reading& sums, cb_clock clock) {
  return growth(sums.clocks[clock], 0);
}

}  // namespace corebusy
