#include "collect/cpu_collector.hpp"

#include <algorithm>

#include "base/clock.hpp"
#include "host/restrictions.hpp"

namespace corebusy {

CpuCollector::CpuCollector(const Host& host, Counters& counters, const Probes& probes,
                           const Setup& setup)
    : host_(host),
      counters_(counters),
      probes_(probes),
      reads_topology_(setup.plan.topology),
      probe_runs_natively_(probes.is_compiled() && !is_emulated()) {
  for (const int id : setup.selected) cpus_[id];
  // Slow work first, so that all CPUs start together.
  for (const int id : setup.online) cpus_[id].place = locate(id);
  was_suspended();
  for (const int id : setup.online) {
    start(id, cpus_[id]);
    start_ns_ = edge_ns_ = std::max<uint64_t>(edge_ns_, cpus_[id].totals.time_ns);
  }
}

// The topology takes several files for each CPU, which adds up on a large machine.
Place CpuCollector::locate(int id) const {
  if (reads_topology_) return place_of(host_, counters_.pmus(), id);
  return {.cpu = id, .nominal_mhz = nominal_mhz(host_, id)};
}

void CpuCollector::start(int id, Cpu& cpu) {
  const auto& events = counters_.on(id);
  for (size_t index = 0; index < events.size(); index++) {
    if (events[index] || cpu.totals.time_ns != 0)
      probes_.set_counter(id, index, events[index].fd());
  }
  probes_.cpu(id).drop_idle_cycles =
      probes_.config().settings.drop_idle_cycles && counters_.divides_cycles_by_time(id);
  cpu.online = events[heartbeat_counter] && probes_.edge(id, bank_, true);
  if (!cpu.online) return;
  remember(id, cpu, snapshot_of(id));
  probe_if_overdue(id);
}

// The hooks run the probe, but a CPU that is busy without a tick never reaches them.
void CpuCollector::probe_if_overdue(int id) const {
  const cb_cpu& slot = probes_.cpu(id);
  if (growth(slot.edge.busy_ns, slot.probe_mark.busy_ns) > CB_PROBE_EVERY_NS)
    probes_.probe_clock(id);
}

void CpuCollector::remember(int id, Cpu& cpu, Snapshot snapshot) {
  const cb_cpu& slot = probes_.cpu(id);
  cpu.snapshot = std::move(snapshot);
  cpu.totals = slot.edge;
  cpu.heartbeat_ns = slot.counters[heartbeat_counter].value;
  cpu.failed_counters = slot.failed_counters;
}

Snapshot CpuCollector::snapshot_of(int id) const {
  const cb_cpu& slot = probes_.cpu(id);
  const cb_totals& totals = slot.edge;
  const cb_settings& settings = probes_.config().settings;
  const auto always_running = [&](uint64_t value) {
    return Count{value, totals.time_ns, totals.time_ns};
  };
  const auto counter = [&](int index) -> Count {
    if (index < 0 || !counters_.on(id)[index]) return {};
    const cb_count& sum = slot.counters[index];
    if (settings.has_counter_times) return {sum.value, sum.enabled_ns, sum.running_ns};
    if ((settings.shared_counters >> index & 1) == 0) return always_running(sum.value);
    const Count times = counters_.on(id)[index].read().value_or(Count{});
    return {sum.value, times.enabled_ns, times.running_ns};
  };
  Snapshot snapshot{totals.time_ns,  totals.busy_ns,   totals.probe_cycles,
                    totals.probe_ns, totals.nmi_count, totals.nmi_ns};
  for (int role = 0; role < CB_ROLES; role++) snapshot.roles[role] = counter(role);
  snapshot.events.reserve(counters_.event_sources().size());
  for (const EventSource& source : counters_.event_sources()) {
    snapshot.events.push_back(source.kind == EventSource::Kind::Counter
                                  ? counter(source.counter)
                                  : always_running(source.hook_count(
                                        totals.time_ns, totals.switches, totals.migrations)));
  }
  return snapshot;
}

// The online mask would miss a CPU that left and came back within the window.
bool CpuCollector::was_offline(int id, const Cpu& cpu) const {
  const cb_cpu& slot = probes_.cpu(id);
  const uint64_t span_ns = slot.edge.time_ns - cpu.totals.time_ns;
  const uint64_t beat_ns = slot.counters[heartbeat_counter].value - cpu.heartbeat_ns;
  if (beat_ns + 100'000 >= span_ns) return false;
  // A stolen vCPU or a slewed clock can look the same, but then the event still counts.
  const PerfEvent& heartbeat = counters_.on(id)[heartbeat_counter];
  const uint64_t before = heartbeat.read().value_or(Count{}).value;
  usleep(10);
  return heartbeat.read().value_or(Count{}).value == before;
}

// The boot clock runs through a suspend. Being preempted here can only hide one, never fake one.
bool CpuCollector::was_suspended() {
  const uint64_t before = clock_ns();
  const uint64_t boot = clock_ns(CLOCK_BOOTTIME);
  const auto at_least_ns = static_cast<int64_t>(boot - clock_ns());
  const bool suspended = at_least_ns > most_suspended_ns_ + 1'000'000;
  most_suspended_ns_ = static_cast<int64_t>(boot - before);
  return suspended;
}

CpuWindow CpuCollector::window_of(int id, Cpu& cpu, Losses& lost) {
  const cb_cpu& slot = probes_.cpu(id);
  Snapshot snapshot = snapshot_of(id);
  CpuWindow window{.place = cpu.place,
                   .activity = snapshot - cpu.snapshot,
                   .nmi_claimed = slot.edge.nmi_claimed - cpu.totals.nmi_claimed};
  // A pinned counter that lost its place says nothing until two reads in a row have worked.
  const uint64_t unknown = slot.failed_counters | cpu.failed_counters | slot.fallen_counters;
  const auto starve_if_failed = [&](int index, Count& count) {
    if (index < 0 || (unknown >> index & 1) == 0) return;
    if (counters_.on(id)[index]) count = {.enabled_ns = window.activity.span_ns};
  };
  for (int role = 0; role < CB_ROLES; role++) {
    starve_if_failed(role, window.activity.roles[role]);
    if ((slot.failed_counters >> role & 1) == 0 || !counters_.on(id)[role]) continue;
    // Many Intel cores have one counter for it. A retry that fails stops later pinned events too.
    if (role == RefCycles && counters_.on(id)[Aperf] && counters_.on(id)[Mperf]) continue;
    counters_.on(id)[role].enable();
    lost.reads++;
  }
  for (size_t i = 0; const EventSource& source : counters_.event_sources()) {
    starve_if_failed(source.counter, window.activity.events[i++]);
  }
  lost.samples += slot.edge.lost_samples - cpu.totals.lost_samples;
  lost.keys += slot.edge.lost_keys - cpu.totals.lost_keys;
  lost.reads += slot.edge.lost_reads - cpu.totals.lost_reads;
  accepted_ += slot.edge.probe_accepted - cpu.totals.probe_accepted;
  rejected_ += slot.edge.probe_rejected - cpu.totals.probe_rejected;
  remember(id, cpu, std::move(snapshot));
  return window;
}

unsigned CpuCollector::collect(Window& window) {
  bank_ ^= 1;
  const uint64_t last_edge_ns = edge_ns_;
  for (auto& [id, cpu] : cpus_) {
    cpu.reached = probes_.edge(id, bank_, false);
    if (cpu.reached) edge_ns_ = probes_.cpu(id).edge.time_ns;
  }
  window.unix_time_ns = clock_ns(CLOCK_REALTIME);
  window.duration_ns = edge_ns_ - last_edge_ns;
  window.elapsed_ns = edge_ns_ - start_ns_;

  const bool suspended = was_suspended();
  changed_.clear();
  for (auto& [id, cpu] : cpus_) {
    if (!cpu.online && !cpu.reached) continue;
    if (cpu.online && cpu.reached && !suspended && !was_offline(id, cpu)) {
      window.cpus.push_back(window_of(id, cpu, window.lost));
      probe_if_overdue(id);
      continue;
    }
    changed_.push_back(id);
    cpu.online = false;
    probes_.cpu(id).selected = 0;
    if (cpu.reached) {
      counters_.reopen(host_, id);
      cpu.place = locate(id);
      start(id, cpu);
    }
    window.cpus.push_back({.place = cpu.place, .partial = true});
  }
  return bank_ ^ 1;
}

std::vector<Place> CpuCollector::online() const {
  std::vector<Place> places;
  for (const auto& [id, cpu] : cpus_) {
    if (cpu.online) places.push_back(cpu.place);
  }
  return places;
}

}  // namespace corebusy
