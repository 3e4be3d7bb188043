#include "collect/nmi_collector.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.hpp"
#include "model/topics.hpp"

namespace corebusy {

NmiCollector::NmiCollector(Probes& probes, bool profiling_cost, Run& run) : probes_(probes) {
  if (!profiling_cost) return;
  for (const auto& [kind, topic] : {std::pair(CB_MULTIPLEXING, Topic::Multiplexing),
                                    std::pair(CB_SIDE_BAND, Topic::SideBand)}) {
    try {
      cost_probes_[kind].emplace(kind, probes.config().cpu_slots);
      run.has_profiling_cost = true;
    } catch (const Error& refusal) {
      run.unavailable.push_back(note_on(topic, refusal.what()));
    }
  }
}

std::vector<ProgramCost> NmiCollector::program_costs() const {
  std::vector<ProgramCost> costs;
  for (const auto& hooks : cost_probes_) {
    if (hooks) std::ranges::move(hooks->program_costs(), std::back_inserter(costs));
  }
  return costs;
}

// A handler without a name gets a number, as its address must stay hidden.
const std::string& NmiCollector::handler_name(int cpu, size_t index) {
  const uint64_t address = probes_.cpu(cpu).nmis.handlers[index];
  std::string& name = handler_names_[address];
  if (name.empty()) name = address == 0 ? overflow_label : probes_.kernel_symbol(address);
  if (name.empty()) name = fmt::format("[handler {}]", handler_names_.size());
  return name;
}

Cost NmiCollector::cost_since_last(int cpu, cb_cost_kind kind) {
  const std::optional<CostProbes>& hooks = cost_probes_[kind];
  if (!hooks) return {};
  const Cost total = hooks->total(cpu);
  const Cost last = std::exchange(last_costs_[{cpu, kind}], total);
  return {total.calls - last.calls, total.ns - last.ns};
}

void NmiCollector::collect(unsigned bank, TaskNames& names, uint64_t kernel_time_ns,
                           Window& window) {
  for (CpuWindow& cpu : window.cpus) {
    const int id = cpu.place.cpu;
    cpu.multiplexing = cost_since_last(id, CB_MULTIPLEXING);
    cpu.side_band = cost_since_last(id, CB_SIDE_BAND);
    cb_nmi_bank& sums = probes_.nmi_bank(id, bank);
    if (!cpu.partial && cpu.activity.nmi_count == 0 && cpu.activity.nmi_ns == 0) continue;
    for (size_t index = 0; index < CB_NMI_HANDLERS; index++) {
      const cb_nmi_handler& sum = sums.handlers[index];
      if (sum.calls == 0) continue;
      HandlerWindow handler{
          handler_name(id, index), {sum.calls, sum.total_ns}, sum.handled, sum.max_ns};
      for (uint32_t bucket = 0; bucket < CB_NMI_BUCKETS; bucket++) {
        if (sum.buckets[bucket] > 0) handler.histogram.push_back({bucket, sum.buckets[bucket]});
      }
      cpu.handlers.push_back(std::move(handler));
    }
    for (const cb_slow_nmi& slow : sums.slowest) {
      if (slow.duration_ns == 0) continue;
      cb_task_key who{.pid = slow.idle_task != 0 ? uint32_t{CB_IDLE_PID} : slow.pid};
      std::ranges::copy(slow.comm, who.comm);
      window.slow_nmis.push_back({window.unix_time_ns - (kernel_time_ns - slow.time_ns),
                                  slow.duration_ns, id, handler_name(id, slow.handler),
                                  names.name(who)});
    }
    sums = {};
  }
}

}  // namespace corebusy
