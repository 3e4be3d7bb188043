#include "collect/event_sampler.hpp"

#include <fmt/format.h>

#include "base/error.hpp"
#include "model/usage.hpp"

namespace corebusy {

// A hardware event can come a billion times a second, so the kernel finds its period. The others
// come in bursts, which that would weigh badly; they start with every occurrence as a sample.
void EventSampler::open(int id) {
  const auto refusal = [&](std::string_view reason) {
    return Error(fmt::format("cannot sample on {}: {}; try page-faults, or leave out --sample-on",
                             spec_.name, reason));
  };
  if (!spec_.missing.empty()) throw refusal(spec_.missing);
  if (!spec_.is_on_cpu(id) || tracepoint_) return;
  perf_event_attr attributes = counters_.attributes(spec_, id);
  attributes.disabled = 1;
  attributes.freq = attributes.pinned = spec_.uses_hardware_counter;
  attributes.sample_period = attributes.freq ? rate_ : 1;
  PerfEvent event(attributes, id);
  if (event.error() == ENODEV) return;  // it has just gone offline
  if (event.error() == ENOENT) throw refusal("this machine does not count it");
  if (!event) throw refusal(error_text(event.error()));
  event.attach(program_);
  event.enable();
  if (!event.read()) throw refusal("other perf users hold every counter");
  if (is_tracepoint()) {
    tracepoint_ = std::move(event);
  } else {
    cpus_[id] = {.event = std::move(event), .calls = probes_.sampler_cpu(id).calls};
  }
}

void EventSampler::end_window(Window& window) {
  for (const CpuWindow& each : window.cpus) {
    Cpu& cpu = cpus_[each.place.cpu];
    cb_sampler_cpu& sampler = probes_.sampler_cpu(each.place.cpu);
    if (each.partial || spec_.uses_hardware_counter || (!cpu.event && !is_tracepoint())) continue;
    const uint64_t count =
        is_tracepoint() ? sampler.calls : cpu.event.read().value_or(Count{}).value;
    const uint64_t occurred = growth(count, std::exchange(cpu.count, count));
    const uint64_t calls = sampler.calls - std::exchange(cpu.calls, sampler.calls);
    if (!is_tracepoint()) window.lost.skipped += growth(occurred / cpu.period, calls + 2);
    // Odd, so that it does not keep step with a pattern that alternates.
    const uint64_t period =
        static_cast<uint64_t>(ratio(occurred, window.duration_ns, 1e9 / rate_).value_or(0)) | 1;
    if (std::exchange(cpu.period, period) == period) continue;
    sampler.hits_per_sample = period;
    if (cpu.event) cpu.event.set_period(period);
  }
}

}  // namespace corebusy
