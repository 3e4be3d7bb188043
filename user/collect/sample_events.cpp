#include "collect/sample_events.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/clock.hpp"
#include "base/error.hpp"
#include "model/formulas.hpp"

namespace corebusy {

SampleEvents::SampleEvents(const Host& host, const Plan& plan, const Counters& counters,
                           const Probes& probes)
    : host_(host),
      counters_(counters),
      probes_(probes),
      period_ns_(1e9 / plan.sample_rate),
      may_use_cycles_(!plan.roles[Cycles]),
      random_(clock_ns()),
      next_retune_ns_(20 * period_ns_) {}

// The period is always a little off the round rate, and changes, so no workload keeps step with
// it. The kernel's frequency mode would do that too, but it fires bursts after idle.
uint64_t SampleEvents::next_period(int cpu, const Sampler& sampler) {
  const double ns =
      period_ns_ * (1 + direction_ * std::uniform_real_distribution(0.01, 0.03)(random_));
  probes_.cpu(cpu).sample_period_ns = ns;
  return sampler.cycles_per_ns > 0 ? ns * sampler.cycles_per_ns : ns;
}

void SampleEvents::open(int cpu) {
  // Until the first window tells.
  const double probed = probes_.cpu(cpu).probe_rate / 65536.0;
  const double cycles_per_ns = probed > 0 ? probed : 3;
  open(cpu, may_use_cycles_ && counters_.on(cpu)[Cycles] ? cycles_per_ns : 0);
}

void SampleEvents::open(int cpu, double cycles_per_ns) {
  Sampler& sampler =
      samplers_[cpu] = {.cycles_per_ns = cycles_per_ns, .samples = probes_.cpu(cpu).edge.samples};
  const bool by_timer = cycles_per_ns <= 0;
  perf_event_attr attributes =
      attributes_for(parse_event(host_, by_timer ? "cpu-clock" : "cycles"), counters_.pmus(), cpu);
  attributes.sample_period = next_period(cpu, sampler);
  attributes.disabled = 1;
  attributes.pinned = !by_timer;
  sampler.event = PerfEvent(attributes, cpu);
  if (sampler.event.error() == ENODEV) return;  // it has just gone offline
  if (!sampler.event && !by_timer) return open(cpu, 0);
  if (!sampler.event)
    throw system_error(fmt::format("cannot sample CPU {}", cpu), sampler.event.error());
  probes_.cpu(cpu).samples_by_timer = by_timer;
  probes_.cpu(cpu).sample_mark.time_ns = 0;
  sampler.event.attach(probes_.sampler_fd());
  sampler.event.enable();
}

void SampleEvents::retune(const Window& window) {
  constexpr double most_silent_periods = 50;
  // Setting a period restarts it, so that must be rare next to the samples.
  const bool is_due = window.elapsed_ns >= next_retune_ns_;
  if (is_due) {
    direction_ = -direction_;
    next_retune_ns_ = window.elapsed_ns + std::max(100 * period_ns_, 2e8);
  }
  for (const CpuWindow& cpu : window.cpus) {
    const int id = cpu.place.cpu;
    if (cpu.partial) continue;
    Sampler& sampler = samplers_[id];
    if (sampler.cycles_per_ns > 0) {
      const uint64_t samples = probes_.cpu(id).edge.samples;
      const bool fired = std::exchange(sampler.samples, samples) != samples;
      sampler.unsampled_busy_ns = fired ? 0 : sampler.unsampled_busy_ns + cpu.activity.busy_ns;
      if (sampler.unsampled_busy_ns > most_silent_periods * period_ns_) {
        open(id, 0);  // the counter opened, but does not interrupt
        continue;
      }
      const Figure mhz = usage_of(cpu.activity, reference_of(cpu), {}).freq_mhz();
      if (mhz) sampler.cycles_per_ns = *mhz / 1000;
    }
    // Cycles advance only with work, so on a quiet CPU even that would be too often.
    const uint64_t samples_since = probes_.cpu(id).edge.samples - sampler.samples_at_retune;
    if (!is_due || (sampler.cycles_per_ns > 0 && samples_since < 20)) continue;
    sampler.samples_at_retune += samples_since;
    sampler.event.set_period(next_period(id, sampler));
  }
}

std::string SampleEvents::event_name() const {
  const bool any_cycles = std::ranges::any_of(
      samplers_, [](const auto& entry) { return entry.second.cycles_per_ns > 0; });
  return any_cycles ? "cycles" : "cpu-clock";
}

}  // namespace corebusy
