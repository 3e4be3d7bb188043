#pragma once

#include <map>

#include "collect/task_names.hpp"
#include "probes/cost_probes.hpp"
#include "probes/probes.hpp"

namespace corebusy {

// The detail behind the NMI counts: handlers, the slowest calls, and what else profiling costs.
class NmiCollector {
 public:
  // Adds a note to `run` if the kernel refuses the hooks for the profiling cost.
  NmiCollector(Probes& probes, bool profiling_cost, Run& run);

  void collect(unsigned bank, TaskNames& names, uint64_t kernel_time_ns, Window& window);
  [[nodiscard]] std::vector<ProgramCost> program_costs() const;

 private:
  const std::string& handler_name(int cpu, size_t index);
  Cost cost_since_last(int cpu, cb_cost_kind kind);

  Probes& probes_;
  std::array<std::optional<CostProbes>, CB_COST_KINDS> cost_probes_;
  std::map<std::pair<int, cb_cost_kind>, Cost> last_costs_;
  std::map<uint64_t, std::string> handler_names_;
};

}  // namespace corebusy
