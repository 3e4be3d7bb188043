#include "probes/cost_probes.hpp"

#include <fmt/format.h>

#include "cost_bpf.skel.h"
#include "probes/bpf_calls.hpp"
#include "probes/kallsyms.hpp"

namespace corebusy {

CostProbes::CostProbes(cb_cost_kind kind, uint32_t cpu_slots)
    : kind_(kind), programs_(nullptr, cost_bpf::destroy) {
  const char* function = kind == CB_MULTIPLEXING ? "perf_mux_hrtimer_handler" : "perf_iterate_sb";
  int error = attach(function, false, cpu_slots);
  // A function that the compiler has specialised has another name, and no type for fentry.
  if (error == ESRCH || error == ENOENT) {
    const std::string variant = Kallsyms().variant_of(function);
    if (!variant.empty()) error = attach(variant.c_str(), true, cpu_slots);
  }
  if (error != 0) throw system_error("this kernel refuses fentry hooks on perf's functions", error);
  costs_ = Mapping(bpf_map__fd(programs_->maps.costs), cpu_slots * sizeof(cb_cost));
  if (!costs_) throw system_error("cannot map a BPF array");
}

// Returns 0, or the error.
int CostProbes::attach(const char* function, bool by_kprobe, uint32_t cpu_slots) {
  programs_.reset(cost_bpf::open());
  if (!programs_) return errno;
  const auto& programs = programs_->progs;
  auto& links = programs_->links;
  bpf_map__set_max_entries(programs_->maps.costs, cpu_slots);
  for (bpf_program* program : {programs.kprobe_entry, programs.kprobe_exit})
    bpf_program__set_autoload(program, by_kprobe);
  for (bpf_program* program : {programs.work_entry, programs.work_exit}) {
    bpf_program__set_autoload(program, !by_kprobe);
    if (!by_kprobe && bpf_program__set_attach_target(program, 0, function) != 0) return errno;
  }
  if (const int error = cost_bpf::load(programs_.get()); error != 0) return -error;
  if (!by_kprobe) return -cost_bpf::attach(programs_.get());
  links.kprobe_exit = bpf_program__attach_kprobe(programs.kprobe_exit, true, function);
  if (links.kprobe_exit == nullptr) return errno;
  links.kprobe_entry = bpf_program__attach_kprobe(programs.kprobe_entry, false, function);
  return links.kprobe_entry != nullptr ? 0 : errno;
}

Cost CostProbes::total(int cpu) const {
  const cb_cost& cost = costs_.as<cb_cost>()[cpu];
  return {.calls = cost.calls, .ns = cost.total_ns};
}

std::vector<ProgramCost> CostProbes::program_costs() const {
  std::vector<ProgramCost> costs;
  bpf_program* program = nullptr;
  while ((program = bpf_object__next_program(programs_->obj, program)) != nullptr) {
    if (!bpf_program__autoload(program)) continue;
    const std::string_view name = bpf_program__name(program);
    costs.push_back({fmt::format("{}{}", kind_ == CB_MULTIPLEXING ? "mux" : "side_band",
                                 name.substr(name.rfind('_'))),
                     cost_of_program(bpf_program__fd(program))});
  }
  return costs;
}

}  // namespace corebusy
