#pragma once

#include <map>
#include <random>

#include "collect/counters.hpp"
#include "model/window.hpp"
#include "probes/probes.hpp"

namespace corebusy {

// The perf events that fire the sampler in proportion to time: cycles where they work, else timers.
class TimeSampler {
 public:
  TimeSampler(const Host& host, const Plan& plan, const Counters& counters, Probes& probes,
              int program);

  void open(int cpu);
  // Counts the samples that the window has missed, and sets each CPU's next period from it.
  // Returns the time that those samples would have stood for.
  double end_window(Window& window);

  [[nodiscard]] std::string event_name() const;
  [[nodiscard]] double period_ns() const { return 1e9 / rate_; }

 private:
  struct Cpu {
    std::vector<PerfEvent> events;
    double cycles_per_ns = 0;  // 0 for the timers
    double period = 0;         // in cycles, or the timers' mean in ns
    uint64_t progress = 0;     // in the same unit; this and `calls` as of the last window
    uint64_t calls = 0;
    double owed = 0;  // samples that fell due and have not come
    uint64_t calls_at_retune = 0;
    uint64_t unsampled_busy_ns = 0;
  };

  bool open_cycles(int id, Cpu& cpu);
  void open_timers(int id, Cpu& cpu);
  [[nodiscard]] double first_cycles_per_ns(int cpu) const;
  double jitter();
  bool follow_rate_limit(Window& window);
  void count_missed(const CpuWindow& window, Cpu& cpu, Losses& lost);
  void retune(const CpuWindow& window, Cpu& cpu, bool is_due);

  const Host& host_;
  const Counters& counters_;
  Probes& probes_;
  int program_;
  uint32_t planned_rate_;
  uint32_t rate_;
  bool may_use_cycles_;
  bool may_be_throttled_ = false;
  std::map<int, Cpu> cpus_;
  std::minstd_rand random_;
  uint64_t next_retune_ns_;
};

}  // namespace corebusy
