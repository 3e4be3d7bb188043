#include "collect/time_sampler.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/clock.hpp"
#include "base/error.hpp"
#include "host/restrictions.hpp"
#include "model/formulas.hpp"

namespace corebusy {

TimeSampler::TimeSampler(const Host& host, const Plan& plan, const Counters& counters,
                         Probes& probes, int program)
    : host_(host),
      counters_(counters),
      probes_(probes),
      program_(program),
      planned_rate_(plan.sample_rate),
      rate_(plan.sample_rate),
      may_use_cycles_(!plan.roles[Cycles] && !counters.pmus().empty()),
      random_(clock_ns()),
      next_retune_ns_(20 * period_ns()) {}

// Periods are a little off the round rate, so that no workload keeps step with them. The kernel's
// frequency mode would do that too, but it fires bursts after idle.
double TimeSampler::jitter() {
  const double size = std::uniform_real_distribution(0.01, 0.03)(random_);
  return random_() % 2 == 0 ? 1 + size : 1 - size;
}

// From what the counters have counted since they were opened, until the first window tells.
double TimeSampler::first_cycles_per_ns(int cpu) const {
  const cb_cpu& state = probes_.cpu(cpu);
  const CounterLayout& layout = counters_.layout();
  const auto count = [&](int slot) {
    return slot == no_slot ? 0.0 : static_cast<double>(state.edge.reading.counters[slot].value);
  };
  const Figure tsc = ratio(count(layout.roles[Tsc]), count(layout.heartbeat));
  for (const auto& [actual, nominal] : {std::pair(Aperf, Mperf), std::pair(Cycles, RefCycles)}) {
    const Figure rate =
        ratio(count(layout.roles[actual]), count(layout.roles[nominal]), tsc.value_or(0));
    if (rate > 0.1 && rate < 10) return *rate;
  }
  const uint64_t probed = state.probe.lines[state.probe.version & 1].rate;
  return probed > 0 ? probed / 65536.0 : tsc > 0.1 ? *tsc : 3;
}

void TimeSampler::open(int id) {
  Cpu& cpu = cpus_[id] = {};
  // The next sample is a first one, or it would take the time offline for its task's pause.
  probes_.sampler_cpu(id).samples = 0;
  if (!may_use_cycles_ || !open_cycles(id, cpu)) open_timers(id, cpu);
}

bool TimeSampler::open_cycles(int id, Cpu& cpu) {
  cpu.cycles_per_ns = first_cycles_per_ns(id);
  cpu.period = std::round(period_ns() * jitter() * cpu.cycles_per_ns);
  cpu.calls = probes_.sampler_cpu(id).calls;
  perf_event_attr attributes = counters_.attributes(parse_event(host_, "cycles"), id);
  attributes.sample_period = cpu.period;
  attributes.disabled = attributes.pinned = 1;
  const PerfEvent& event = cpu.events.emplace_back(attributes, id);
  if (!event) return false;
  probes_.sampler_cpu(id).timer_period_ns = 0;
  event.attach(program_);
  event.enable();
  return event.read().has_value();  // not if others hold every counter
}

// A timer's interrupt also expires other timers, and never sees the short work of the tasks that
// it wakes. A second timer, which is not in step with it, does.
void TimeSampler::open_timers(int id, Cpu& cpu) {
  cpu = {};
  double per_ns = 0;
  for (const double share : {0.56, 0.44}) {
    perf_event_attr attributes = counters_.attributes(parse_event(host_, "cpu-clock"), id);
    attributes.sample_period = period_ns() / share * jitter();
    attributes.disabled = 1;
    const PerfEvent& event = cpu.events.emplace_back(attributes, id);
    if (event.error() == ENODEV) return cpu.events.clear();  // it has just gone offline
    if (!event) throw system_error(fmt::format("cannot sample CPU {}", id), event.error());
    event.attach(program_);
    per_ns += 1.0 / attributes.sample_period;
  }
  probes_.sampler_cpu(id).timer_period_ns = cpu.period = 1 / per_ns;
  for (const PerfEvent& event : cpu.events) event.enable();
  cpu.calls = probes_.sampler_cpu(id).calls;
  cpu.progress = clock_ns();
}

// The kernel lowers its limit by itself when samples take long. True if the rate has changed.
bool TimeSampler::follow_rate_limit(Window& window) {
  const uint32_t limit = sample_rate_limit(host_).value_or(UINT32_MAX);
  // It counts between two ticks, and so can stop an event that is well below the limit.
  may_be_throttled_ = limit < 2 * rate_ + 1000;
  const uint32_t old_rate = std::exchange(rate_, std::min(rate_, limit));
  if (rate_ == planned_rate_) return false;
  window.sample_rate = rate_;
  window.unavailable.push_back(lowered_rate_note(planned_rate_, rate_));
  return rate_ != old_rate;
}

// The kernel skips the sampler, and says nothing, while another BPF program or a call on any BPF
// map is under way on that CPU. So the calls are checked against the events' own progress.
void TimeSampler::count_missed(const CpuWindow& window, Cpu& cpu, Losses& lost) {
  const bool by_timer = cpu.cycles_per_ns <= 0;
  const uint64_t progress =
      by_timer ? clock_ns() : cpu.events[0].read().value_or(Count{cpu.progress}).value;
  const uint64_t calls = probes_.sampler_cpu(window.place.cpu).calls;
  const double advanced = growth(progress, std::exchange(cpu.progress, progress));
  const uint64_t came = calls - std::exchange(cpu.calls, calls);
  cpu.unsampled_busy_ns = came > 0 ? 0 : cpu.unsampled_busy_ns + window.activity.busy_ns;
  cpu.owed += advanced / cpu.period - came;
  // Each event is somewhere within its period, and may be about to fire.
  double missed = std::max(std::floor(cpu.owed - 2.0 * cpu.events.size()), 0.0);
  cpu.owed = std::max(cpu.owed - missed, 0.0);
  // A timer that misses in idle has missed nothing.
  if (by_timer) missed *= ratio(window.activity.busy_ns, window.activity.span_ns).value_or(0);
  (by_timer && may_be_throttled_ ? lost.throttled : lost.skipped) += std::llround(missed);
  if (by_timer || !may_be_throttled_) return;
  // A counter that is throttled stops, and so falls behind the CPU's clock.
  const double cycles = usage_of(window.activity, reference_of(window), {}).freq_mhz().value_or(0) /
                        1000 * growth(window.activity.busy_ns, window.activity.nmi_ns);
  lost.throttled += std::max((0.98 * cycles - advanced) / cpu.period, 0.0);
}

void TimeSampler::retune(const CpuWindow& window, Cpu& cpu, bool is_due) {
  constexpr double most_silent_periods = 50;
  constexpr uint64_t fewest_samples = 20;
  if (cpu.cycles_per_ns <= 0) return;
  if (cpu.unsampled_busy_ns > most_silent_periods * period_ns())
    return open_timers(window.place.cpu, cpu);  // the counter opened, but does not interrupt
  const Figure mhz = usage_of(window.activity, reference_of(window), {}).freq_mhz();
  if (mhz) cpu.cycles_per_ns = *mhz / 1000;
  // Setting a period restarts it, so that must be rare next to the samples.
  if (!is_due || cpu.calls - cpu.calls_at_retune < fewest_samples) return;
  cpu.calls_at_retune = cpu.calls;
  cpu.period = std::round(period_ns() * jitter() * cpu.cycles_per_ns);
  cpu.owed = 0;
  cpu.events[0].set_period(cpu.period);
}

double TimeSampler::end_window(Window& window) {
  const double old_period_ns = period_ns();
  const bool rate_changed = follow_rate_limit(window);
  const bool is_due = window.elapsed_ns >= next_retune_ns_;
  if (is_due) next_retune_ns_ = window.elapsed_ns + std::max(100 * period_ns(), 2e8);
  for (const CpuWindow& each : window.cpus) {
    Cpu& cpu = cpus_[each.place.cpu];
    if (each.partial || cpu.events.empty()) continue;
    count_missed(each, cpu, window.lost);
    if (rate_changed) {
      open(each.place.cpu);
    } else {
      retune(each, cpu, is_due);
    }
  }
  return (window.lost.skipped + window.lost.throttled) * old_period_ns;
}

std::string TimeSampler::event_name() const {
  const size_t on_cycles = std::ranges::count_if(
      cpus_, [](const auto& entry) { return entry.second.cycles_per_ns > 0; });
  if (on_cycles == 0) return "cpu-clock";
  return on_cycles == cpus_.size() ? "cycles" : "cycles+cpu-clock";
}

}  // namespace corebusy
