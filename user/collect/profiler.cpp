#include "collect/profiler.hpp"

#include "host/restrictions.hpp"

namespace corebusy {
namespace {

CodeNames::KernelSymbol kernel_symbols(const Host& host, KernelProbes& probes, Run& run) {
  const auto hidden = kernel_symbols_hidden(host);
  if (!hidden) probes.prepare_symbols();
  if (!hidden) return [&probes](uint64_t address) { return probes.kernel_symbol(address); };
  run.unavailable.push_back(*hidden);
  return nullptr;
}

}  // namespace

Profiler::Profiler(const Host& host, Setup& setup, const Counters& counters, KernelProbes& probes,
                   TaskNames& names)
    : setup_(setup),
      probes_(probes),
      mappings_(symbolizer_),
      names_(symbolizer_, kernel_symbols(host, probes, setup.run)),
      code_(probes, counters.layout(), names_, names) {
  if (setup.plan.sample_on) {
    event_sampler_.emplace(setup.plan, counters, probes, probes.sampler_fd());
  } else {
    time_sampler_.emplace(host, setup.plan, counters, probes, probes.sampler_fd());
  }
}

std::array<int, 2> Profiler::start(int cpu) {
  std::array<int, 2> fds{mappings_.open(cpu), -1};
  if (const int map = probes_.map_fd("sample_rings"); map >= 0) {
    rings_.erase(cpu);
    const RecordReader note = [this](const cb_record_header& record, size_t size) {
      code_.note(record, size);
    };
    fds[1] = rings_.try_emplace(cpu, map, cpu, setup_.sample_ring_bytes, note).first->second.fd();
  }
  if (time_sampler_) time_sampler_->open(cpu);
  if (event_sampler_) event_sampler_->open(cpu);
  if (edge_ns_ > 0) symbolizer_.on_events_lost(edge_ns_);  // it ran unwatched since it came online
  return fds;
}

void Profiler::name_event(Run& run) {
  run.sample_event = first_event_name_ =
      time_sampler_ ? time_sampler_->event_name() : run.sample_on;
}

bool Profiler::attend() {
  for (auto& [cpu, ring] : rings_) ring.drain();
  return mappings_.catch_up(edge_ns_);
}

void Profiler::watch_process(uint32_t pid) {
  if (!setup_.covers_all_cpus) symbolizer_.on_events_lost(edge_ns_);
  symbolizer_.watch(pid);
}

void Profiler::collect(unsigned bank, const CpuCollector& cpus, std::span<const Account> accounts,
                       Window& window) {
  // With -C the other CPUs get no event, so what processes map there goes unseen.
  if (!setup_.covers_all_cpus) symbolizer_.on_events_lost(edge_ns_);
  CodeCollector::Context context{bank, cpus.kernel_time_ns(), cpus.tsc_mhz(), 0, 0, accounts};
  if (time_sampler_) {
    if (std::string name = time_sampler_->event_name(); name != first_event_name_)
      window.sample_event = std::move(name);
    context.period_ns = time_sampler_->period_ns();
    context.skipped_ns = time_sampler_->end_window(window);
  }
  if (event_sampler_) event_sampler_->end_window(window);
  code_.collect(context, window);
  window.lost.mappings += mappings_.take_lost();
  symbolizer_.forget_before(std::exchange(edge_ns_, cpus.kernel_time_ns()));
}

}  // namespace corebusy
