#pragma once

#include <map>

#include "collect/setup.hpp"
#include "model/window.hpp"
#include "probes/probes.hpp"

namespace corebusy {

// Draws the window edges, and keeps each CPU measured as it leaves and comes back.
class CpuCollector {
 public:
  CpuCollector(const Host& host, Counters& counters, const Probes& probes, const Setup& setup);

  // Fills in the CPUs and times, and returns the bank that is now free to be drained.
  unsigned collect(Window& window);

  // The CPUs that came back or went away at the last edge.
  [[nodiscard]] const std::vector<int>& changed() const { return changed_; }
  [[nodiscard]] std::vector<Place> online() const;
  // The kernel's clock at the last edge. A time namespace shifts ours.
  [[nodiscard]] uint64_t kernel_time_ns() const { return edge_ns_; }
  [[nodiscard]] bool trusts_probe() const { return probe_runs_natively_ && accepted_ >= rejected_; }

 private:
  struct Cpu {
    Place place;
    bool online = false;
    bool reached = false;  // by the latest edge
    Snapshot snapshot;
    cb_totals totals{};
    uint64_t heartbeat_ns = 0;
    uint64_t failed_counters = 0;
  };

  [[nodiscard]] Place locate(int id) const;
  void start(int id, Cpu& cpu);
  void probe_if_overdue(int id) const;
  void remember(int id, Cpu& cpu, Snapshot snapshot);
  [[nodiscard]] Snapshot snapshot_of(int id) const;
  [[nodiscard]] bool was_offline(int id, const Cpu& cpu) const;
  CpuWindow window_of(int id, Cpu& cpu, Losses& lost);
  bool was_suspended();

  const Host& host_;
  Counters& counters_;
  const Probes& probes_;
  bool reads_topology_;
  std::map<int, Cpu> cpus_;
  std::vector<int> changed_;
  unsigned bank_ = 0;
  uint64_t start_ns_ = 0;
  uint64_t edge_ns_ = 0;
  int64_t most_suspended_ns_ = 0;
  uint64_t accepted_ = 0;
  uint64_t rejected_ = 0;
  bool probe_runs_natively_;
};

}  // namespace corebusy
