#include "collect/profiler.hpp"

#include "host/restrictions.hpp"

namespace corebusy {
namespace {

bool note_hidden_symbols(const Host& host, Run& run) {
  const auto note = kernel_symbols_hidden(host);
  if (note) run.unavailable.push_back(*note);
  return note.has_value();
}

}  // namespace

Profiler::Profiler(const Host& host, Setup& setup, const Counters& counters, const Probes& probes,
                   TaskNames& names)
    : sees_all_mappings_(setup.covers_all_cpus),
      mappings_(symbolizer_),
      code_(probes, symbolizer_, names, note_hidden_symbols(host, setup.run)),
      events_(host, setup.plan, counters, probes) {}

int Profiler::start(int cpu) {
  const int fd = mappings_.open(cpu);
  events_.open(cpu);
  if (edge_ns_ > 0) symbolizer_.on_events_lost(edge_ns_);  // it ran unwatched since it came online
  return fd;
}

void Profiler::note(const cb_record_header& record, size_t size) {
  if (record.type == CB_STACK_RECORD) {
    code_.note(reinterpret_cast<const cb_stack_record&>(record), size);
  } else if (record.type == CB_SAMPLE_RECORD) {
    code_.note(reinterpret_cast<const cb_sample_record&>(record));
  } else {
    if (!sees_all_mappings_) symbolizer_.on_events_lost(edge_ns_);
    symbolizer_.watch(record.id);
  }
}

void Profiler::collect(unsigned bank, uint64_t kernel_time_ns, Window& window) {
  // With -C the other CPUs get no event, so what processes map there goes unseen.
  if (!sees_all_mappings_) symbolizer_.on_events_lost(edge_ns_);
  code_.collect(bank, kernel_time_ns, window);
  window.lost.mappings += mappings_.take_lost();
  symbolizer_.forget_before(std::exchange(edge_ns_, kernel_time_ns));
  events_.retune(window);
}

}  // namespace corebusy
