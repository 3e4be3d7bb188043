#include "probes/cost_probes.hpp"

#include "base/error.hpp"
#include "cost_bpf.skel.h"
#include "probes/bpf_objects.hpp"

namespace corebusy {

CostProbes::CostProbes(uint32_t cpu_slots) : programs_(cost_bpf::open(), cost_bpf::destroy) {
  if (!programs_) throw system_error("cannot open the BPF programs");
  bpf_map__set_max_entries(programs_->maps.costs, cpu_slots * CB_COST_KINDS);
  int error = cost_bpf::load(programs_.get());
  if (error == 0) error = cost_bpf::attach(programs_.get());
  if (error != 0)
    throw system_error("this kernel refuses fentry hooks on perf's functions", -error);
  costs_ = map_array(programs_->maps.costs);
}

Cost CostProbes::total(int cpu, cb_cost_kind kind) const {
  const cb_cost& cost = costs_.as<cb_cost>()[cpu * CB_COST_KINDS + kind];
  return {.calls = cost.calls, .ns = cost.total_ns};
}

std::vector<ProgramCost> CostProbes::program_costs() const {
  return costs_of_programs(programs_->obj);
}

}  // namespace corebusy
