#pragma once

#include <linux/perf_event.h>

#include <optional>

#include "base/fd.hpp"
#include "model/activity.hpp"
#include "perf/event_spec.hpp"

namespace corebusy {

// The attributes for counting an event on one CPU. On a hybrid machine that names the CPU's PMU.
perf_event_attr attributes_for(const EventSpec& event, const std::vector<CorePmu>& pmus, int cpu);

// An event on one CPU, for all tasks.
class PerfEvent {
 public:
  PerfEvent() = default;
  // Stays closed, with error() set, if the machine lacks the event. Throws if we lack the right
  // or the descriptors, as going on would leave some CPUs out.
  PerfEvent(const perf_event_attr& attributes, int cpu, int group_leader = -1);
  PerfEvent(PerfEvent&&) = default;
  PerfEvent& operator=(PerfEvent&& other) noexcept;
  ~PerfEvent();

  explicit operator bool() const { return static_cast<bool>(fd_); }
  [[nodiscard]] int fd() const { return fd_.get(); }
  [[nodiscard]] int error() const { return error_; }

  // Interrupts the event's CPU. Nothing if a pinned event has lost its counter.
  [[nodiscard]] std::optional<Count> read() const;
  void enable() const;
  void set_period(uint64_t period) const;
  void attach(int bpf_program) const;

 private:
  Fd fd_;
  int error_ = 0;
  bool may_hold_counter_ = false;
};

}  // namespace corebusy
