#include "collect/cpu_collector.hpp"

#include <unistd.h>

#include <algorithm>

#include "base/clock.hpp"

namespace corebusy {
namespace {

uint64_t time_of(const cb_edge& edge) { return edge.reading.clocks[CB_SPAN]; }

// A CPU's own row is of its own span. Tasks' rows are of the whole window.
void tell_if_late(Window& window) {
  const CpuWindow& cpu = window.cpus.back();
  if (growth(window.duration_ns, cpu.activity.span_ns) < window.duration_ns / 100) return;
  window.unavailable.push_back({.subject = "some counts of CPU " + std::to_string(cpu.place.cpu),
                                .reason = "it came back, and its counters had to be opened anew",
                                .recurs = true});
}

}  // namespace

CpuCollector::CpuCollector(CpuCounters& counters, Probes& probes,
                           std::function<Place(int cpu)> locate, const std::vector<int>& online)
    : counters_(counters), layout_(counters.layout()), probes_(probes), locate_(std::move(locate)) {
  for (const int id : probes.config().selected) cpus_[id];
  for (const int id : online) cpus_[id] = {.place = locate_(id), .online = true};
}

void CpuCollector::start() {
  was_suspended();
  for (auto& [id, cpu] : cpus_) {
    if (cpu.online) start(id, cpu);
    edge_ns_ = std::max(edge_ns_, time_of(cpu.last));
  }
}

void CpuCollector::start(int id, Cpu& cpu) {
  const uint64_t were_open = std::exchange(cpu.open_slots, 0);
  for (int slot = 0; slot < layout_.count; slot++) {
    const int fd = counters_.fd(id, slot);
    if (fd >= 0) cpu.open_slots |= uint64_t{1} << slot;
    if (fd >= 0 || were_open != 0) probes_.set_counter(id, slot, fd);
  }
  probes_.cpu(id).drop_idle_cycles =
      probes_.config().settings.drop_idle_cycles && counters_.divides_cycles_by_time(id);
  cpu.online = counters_.fd(id, layout_.heartbeat) >= 0 && probes_.edge(id, bank_ | CB_EDGE_REBASE);
  if (cpu.online) cpu.last = last_edge(id, cpu);
}

// Timer interrupts run the probe, but a CPU that is busy without a tick takes none.
void CpuCollector::probe_if_overdue(int id) const {
  const cb_cpu& state = probes_.cpu(id);
  const cb_settings& settings = probes_.config().settings;
  const uint64_t probed_at_ns = state.probe.lines[state.probe.version & 1].busy_ns;
  if (!settings.has_probe ||
      growth(state.edge.reading.clocks[CB_BUSY], probed_at_ns) <= CB_PROBE_EVERY_NS)
    return;
  // Without the idle clock an idle CPU seems overdue too.
  if (settings.has_idle_clock || clock_of(sums(id), CB_BILLED) > CB_PROBE_EVERY_NS)
    probes_.probe_clock(id);
}

cb_edge CpuCollector::last_edge(int id, const Cpu& cpu) const {
  cb_edge edge = probes_.cpu(id).edge;
  for (int slot = 0; slot < layout_.count && !probes_.config().settings.has_counter_times; slot++) {
    if (((layout_.multiplexed & cpu.open_slots) >> slot & 1) == 0) continue;
    const Count times = counters_.read(id, slot).value_or(Count{});
    edge.reading.counters[slot].stopped_ns = times.enabled_ns - times.running_ns;
  }
  return edge;
}

// The online mask would miss a CPU that left and came back within the window.
bool CpuCollector::was_offline(int id, const Cpu& cpu) const {
  const cb_edge& edge = probes_.cpu(id).edge;
  const uint64_t beat_ns = edge.reading.counters[layout_.heartbeat].value -
                           cpu.last.reading.counters[layout_.heartbeat].value;
  if (beat_ns + 100'000 >= time_of(edge) - time_of(cpu.last)) return false;
  // A stolen vCPU or a slewed clock can look the same, but then the event still counts.
  const auto beat = [&] { return counters_.read(id, layout_.heartbeat).value_or(Count{}).value; };
  const uint64_t before = beat();
  usleep(10);
  return beat() == before;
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

CpuWindow CpuCollector::window_of(int id, Cpu& cpu) {
  const cb_edge edge = last_edge(id, cpu);
  cpu.sums = {};
  cb_add_growth(&cpu.sums, &cpu.last.reading, &edge.reading, layout_.count);
  // A counter that was switched off does not count the time for which it stood still either.
  for (int slot = 0; slot < layout_.count; slot++) {
    if (edge.enabled_ns[slot] != 0 && edge.enabled_ns[slot] == cpu.last.enabled_ns[slot])
      cpu.sums.counters[slot].stopped_ns = clock_of(cpu.sums, CB_SPAN);
  }
  CpuWindow window{.place = cpu.place, .nmi_claimed = edge.nmi_claimed - cpu.last.nmi_claimed};
  cpu.last = edge;
  if (const int tsc = layout_.roles[Tsc];
      tsc != no_slot && cpu.sums.counters[tsc].stopped_ns == 0) {
    cpu.tsc_rate.add(cpu.sums.counters[tsc].value, clock_of(cpu.sums, CB_SPAN),
                     cpu.sums.counters[layout_.heartbeat].value);
  }
  if (const double mhz = cpu.tsc_rate.mhz(); mhz > 0) tsc_mhz_ = window.tsc_mhz = mhz;
  window.activity = Converter(layout_, window.tsc_mhz).of_cpu(cpu.sums, cpu.open_slots);
  return window;
}

// A pinned event that has lost its counter stays stopped, even after the other user has left.
void CpuCollector::retry_pinned_counters(int id, const Cpu& cpu, Losses& lost) {
  for (const int slot : layout_.roles) {
    if (slot == no_slot || ((cpu.last.reading.failed & cpu.open_slots) >> slot & 1) == 0) continue;
    counters_.reopen(id, slot);
    probes_.set_counter(id, slot, counters_.fd(id, slot));
    lost.reads++;
  }
}

// Each CPU has its edge at its own instant. Only against the mean of their spans does what all of
// them ran come to 100% of each.
void CpuCollector::time_window(Window& window) {
  const uint64_t last_edge_ns = edge_ns_;
  uint64_t spans_ns = 0;
  uint64_t spans = 0;
  for (auto& [id, cpu] : cpus_) {
    if (!cpu.reached) continue;
    edge_ns_ = time_of(probes_.cpu(id).edge);
    if (!cpu.online || cpu.started_late) continue;
    spans_ns += edge_ns_ - time_of(cpu.last);
    spans++;
  }
  window.unix_time_ns = clock_ns(CLOCK_REALTIME);
  window.duration_ns = spans > 0 ? (spans_ns + spans - 1) / spans : edge_ns_ - last_edge_ns;
  window.elapsed_ns = elapsed_ns_ += window.duration_ns;
}

unsigned CpuCollector::collect(Window& window) {
  bank_ ^= 1;
  for (auto& [id, cpu] : cpus_) {
    cpu.reached = probes_.edge(id, bank_);
    // Its hooks start as soon as it comes back, and must then fill the same bank as the others.
    if (!cpu.reached) probes_.cpu(id).edge.bank = bank_;
  }
  time_window(window);
  const bool suspended = was_suspended();
  changed_.clear();
  for (auto& [id, cpu] : cpus_) {
    if (!cpu.online && !cpu.reached) continue;
    if (cpu.online && cpu.reached && !suspended && !was_offline(id, cpu)) {
      window.cpus.push_back(window_of(id, cpu));
      if (std::exchange(cpu.started_late, false) && probes_.config().charges_tasks())
        tell_if_late(window);
      retry_pinned_counters(id, cpu, window.lost);
      probe_if_overdue(id);
      continue;
    }
    changed_.push_back(id);
    cpu.online = false;
    if (cpu.reached) {
      counters_.reopen(id);
      cpu.place = locate_(id);
      start(id, cpu);
      cpu.started_late = true;
    }
    window.cpus.push_back({.place = cpu.place, .partial = true});
  }
  return bank_ ^ 1;
}

void CpuCollector::settle_outdated_slices() {
  const uint64_t generation = probes_.globals().generation;
  for (const auto& [id, cpu] : cpus_) {
    const cb_task_cpu& tasks = probes_.task_cpu(id);
    if (cpu.online && tasks.running_task != tasks.idle_task &&
        tasks.marks[tasks.slice & 1].generation != generation)
      probes_.edge(id, CB_EDGE_SETTLE);
  }
}

bool CpuCollector::probe_is_credible() const {
  int64_t balance = 0;
  for (const auto& [id, cpu] : cpus_)
    balance += probes_.cpu(id).probe.accepted - probes_.cpu(id).probe.rejected;
  return balance >= 0;
}

std::vector<Place> CpuCollector::online() const {
  std::vector<Place> places;
  for (const auto& [id, cpu] : cpus_) {
    if (cpu.online) places.push_back(cpu.place);
  }
  return places;
}

}  // namespace corebusy
