#pragma once

#include <map>

#include "collect/counters.hpp"
#include "model/window.hpp"
#include "probes/probes.hpp"

namespace corebusy {

// The perf events that fire the sampler on an event of the user's choice.
class EventSampler {
 public:
  EventSampler(const Plan& plan, const Counters& counters, Probes& probes, int program)
      : spec_(plan.sample_on.value_or(EventSpec{})),
        rate_(plan.sample_rate),
        counters_(counters),
        probes_(probes),
        program_(program) {}

  // Throws if the event cannot be sampled there.
  void open(int cpu);
  // Counts the occurrences that were missed, and keeps each CPU's samples near the rate.
  void end_window(Window& window);

 private:
  struct Cpu {
    PerfEvent event;
    uint64_t period = 1;
    uint64_t count = 0;  // these two as of the last window
    uint64_t calls = 0;
  };

  [[nodiscard]] bool is_tracepoint() const { return spec_.type == PERF_TYPE_TRACEPOINT; }

  EventSpec spec_;
  uint32_t rate_;
  const Counters& counters_;
  Probes& probes_;
  int program_;
  std::map<int, Cpu> cpus_;
  PerfEvent tracepoint_;  // one event carries the program for all CPUs
};

}  // namespace corebusy
