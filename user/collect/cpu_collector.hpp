#pragma once

#include <map>

#include "collect/cpu_counters.hpp"
#include "collect/tsc_rate.hpp"
#include "model/window.hpp"
#include "probes/probes.hpp"

namespace corebusy {

// Draws the window edges, and keeps each CPU measured as it leaves and comes back.
class CpuCollector {
 public:
  // `locate` is asked about each CPU whenever it has come online.
  CpuCollector(CpuCounters& counters, Probes& probes, std::function<Place(int cpu)> locate,
               const std::vector<int>& online);

  // Draws the first edge. Slow work belongs before this, so that all of a run starts together.
  void start();
  // Fills in the CPUs and times, and returns the bank that is now free to be drained.
  unsigned collect(Window& window);
  // Charges the tasks that have run without a switch since before a task was moved, as one of them
  // may be that task.
  void settle_outdated_slices();

  // What the last window counted on a CPU that is not partial in it.
  [[nodiscard]] const cb_reading& sums(int cpu) const { return cpus_.at(cpu).sums; }
  // The CPUs that came back or went away at the last edge.
  [[nodiscard]] const std::vector<int>& changed() const { return changed_; }
  [[nodiscard]] std::vector<Place> online() const;
  // The kernel's clock at the last edge. A time namespace shifts ours.
  [[nodiscard]] uint64_t kernel_time_ns() const { return edge_ns_; }
  // 0 while it is unknown.
  [[nodiscard]] double tsc_mhz() const { return tsc_mhz_; }
  [[nodiscard]] bool probe_is_credible() const;

 private:
  struct Cpu {
    Place place;
    bool online = false;
    bool reached = false;       // by the latest edge
    bool started_late = false;  // after that edge, as its counters had to be opened anew
    uint64_t open_slots = 0;
    cb_edge last{};
    cb_reading sums{};
    TscRate tsc_rate;
  };

  void start(int id, Cpu& cpu);
  void probe_if_overdue(int id) const;
  [[nodiscard]] cb_edge last_edge(int id, const Cpu& cpu) const;
  [[nodiscard]] bool was_offline(int id, const Cpu& cpu) const;
  CpuWindow window_of(int id, Cpu& cpu);
  void retry_pinned_counters(int id, const Cpu& cpu, Losses& lost);
  void time_window(Window& window);
  bool was_suspended();

  CpuCounters& counters_;
  const CounterLayout& layout_;
  Probes& probes_;
  std::function<Place(int cpu)> locate_;
  std::map<int, Cpu> cpus_;
  std::vector<int> changed_;
  unsigned bank_ = 0;
  uint64_t elapsed_ns_ = 0;
  uint64_t edge_ns_ = 0;
  int64_t most_suspended_ns_ = 0;
  double tsc_mhz_ = 0;
};

}  // namespace corebusy
