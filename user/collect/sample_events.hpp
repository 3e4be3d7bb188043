#pragma once

#include <map>
#include <random>

#include "collect/counters.hpp"
#include "probes/probes.hpp"

namespace corebusy {

// The perf events that fire the sampler: cycles where they work, else the cpu-clock timer.
class SampleEvents {
 public:
  SampleEvents(const Host& host, const Plan& plan, const Counters& counters, const Probes& probes);

  void open(int cpu);
  // Sets each CPU's next period from the window that has just ended.
  void retune(const Window& window);

  [[nodiscard]] std::string event_name() const;

 private:
  struct Sampler {
    PerfEvent event;
    double cycles_per_ns = 0;  // 0 for the timer
    uint64_t samples = 0;
    uint64_t samples_at_retune = 0;
    uint64_t unsampled_busy_ns = 0;
  };

  void open(int cpu, double cycles_per_ns);
  uint64_t next_period(int cpu, const Sampler& sampler);

  const Host& host_;
  const Counters& counters_;
  const Probes& probes_;
  double period_ns_;
  bool may_use_cycles_;
  std::map<int, Sampler> samplers_;
  std::minstd_rand random_;
  double direction_ = 1;
  uint64_t next_retune_ns_;
};

}  // namespace corebusy
