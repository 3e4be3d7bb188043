#include "model/formulas.hpp"

#include <algorithm>
#include <cmath>

namespace corebusy {
namespace {

// Some hypervisors offer counters that say they run, yet barely move. No real core is this slow.
constexpr double least_cycles_per_busy_ns = 0.02;
constexpr double least_instructions_per_busy_ns = 0.0001;
// Others make them leap. The clock and the counters are not read at quite the same instant.
constexpr double most_cycles_per_ns = 10;
constexpr double most_read_skew_ns = 1e6;

Figure scaled(const Count& count, double least_value = 0) {
  const Figure value = ratio(count.enabled_ns, count.running_ns, count.value);
  return value && *value >= least_value ? value : std::nullopt;
}

double least_event_value(std::string_view event, double busy_ns) {
  if (event == "cycles" || event == "ref-cycles") return busy_ns * least_cycles_per_busy_ns;
  return event == "instructions" ? busy_ns * least_instructions_per_busy_ns : 0;
}

struct Choice {
  Figure value;
  uint8_t source = 0;
};

Choice first_known(std::initializer_list<Choice> choices) {
  const auto* found =
      std::ranges::find_if(choices, [](const Choice& c) { return c.value.has_value(); });
  return found == choices.end() ? Choice{} : *found;
}

void add_three_figures(Usage& usage, const Activity& activity, const Reference& reference) {
  std::array<Figure, role_names.size()> roles;
  for (size_t role = 0; role < roles.size(); role++) {
    roles[role] = scaled(activity.roles[role], activity.busy_ns * least_cycles_per_busy_ns);
    if (roles[role] > (activity.span_ns + most_read_skew_ns) * most_cycles_per_ns)
      roles[role].reset();
    if (!roles[role] && activity.roles[role].enabled_ns > 0) usage.stalled_roles |= 1U << role;
  }
  const auto times_tsc = [&](Role actual, Role nominal) {
    return reference.tsc_mhz > 0 ? ratio(roles[actual], roles[nominal], reference.tsc_mhz)
                                 : Figure{};
  };
  const Choice share = first_known({{ratio(roles[RefCycles], roles[Tsc]), FromRefCycles},
                                    {ratio(roles[Mperf], roles[Tsc]), FromMperf},
                                    {ratio(activity.busy_ns, activity.span_ns), FromSched}});
  const Choice freq =
      first_known({{times_tsc(Cycles, RefCycles), FromCycles},
                   {times_tsc(Aperf, Mperf), FromAperf},
                   {ratio(roles[Cycles], activity.busy_ns, 1000), FromCyclesTime},
                   {ratio(activity.probe_cycles, activity.probe_ns, 1000), FromProbe}});
  const Choice speed = first_known({{ratio(roles[Aperf], roles[Mperf]), FromAperf},
                                    {ratio(freq.value, reference.nominal_mhz), freq.source}});

  usage.wall_ns = activity.span_ns;
  usage.busy_ns = usage.cpu_ns = std::min(share.value.value_or(0), 1.0) * usage.wall_ns;
  usage.cpu_sources = share.source;
  if (usage.busy_ns <= 0) return;
  if (freq.value) {
    usage.clocked_ns = usage.busy_ns;
    usage.cycles = *freq.value / 1000 * usage.busy_ns;
    usage.freq_sources = freq.source;
  }
  if (speed.value) {
    usage.rated_ns = usage.busy_ns;
    usage.nominal_ns = *speed.value * usage.busy_ns;
    usage.core_busy_sources = speed.source;
  }
}

void add_sensors(Usage& usage, const CpuWindow& cpu, const Run& run) {
  usage.sensors.resize(run.sensors.size());
  for (const auto& [index, value] : cpu.sensors) {
    const Sensor* sensor = index < run.sensors.size() ? find_sensor(run.sensors[index]) : nullptr;
    if (sensor == nullptr) continue;
    const Figure sum = sensor->kind == Sensor::Kind::Residency
                           ? ratio(value, reference_of(cpu).tsc_mhz, 1000)
                           : value;
    if (sum) usage.sensors[index] = {.sum = *sum, .span_ns = usage.wall_ns, .highest = value};
  }
}

}  // namespace

Reference reference_of(const CpuWindow& cpu) {
  const Count& tsc = cpu.activity.roles[Tsc];
  const double rate = ratio(tsc.value, tsc.running_ns).value_or(0);
  if (rate < least_cycles_per_busy_ns || rate > most_cycles_per_ns)
    return {.nominal_mhz = cpu.place.nominal_mhz};
  return {.tsc_mhz = rate * 1000, .nominal_mhz = rate * 1000};
}

References::References(const Window& window) {
  for (const CpuWindow& cpu : window.cpus) {
    if (cpu.partial) continue;
    const Reference own = by_cpu_[cpu.place.cpu] = reference_of(cpu);
    if (by_cpu_.size() == 1 || (common_.tsc_mhz <= 0 && own.tsc_mhz > 0)) common_ = own;
    const bool differs =
        std::abs(own.nominal_mhz - common_.nominal_mhz) > common_.nominal_mhz / 100;
    if (differs && common_.tsc_mhz <= 0) common_.nominal_mhz = 0;  // big and little cores
  }
}

const Reference& References::of(int cpu) const {
  const auto found = by_cpu_.find(cpu);
  return found == by_cpu_.end() ? common_ : found->second;
}

Usage usage_of(const Activity& activity, const Reference& reference, const Run& run) {
  Usage usage;
  add_three_figures(usage, activity, reference);
  usage.nmi_count = activity.nmi_count;
  usage.nmi_ns = activity.nmi_ns;
  usage.events.resize(std::min(activity.events.size(), run.events.size()));
  for (size_t i = 0; i < usage.events.size(); i++) {
    const Count& raw = activity.events[i];
    EventUsage& event = usage.events[i];
    event.enabled_ns = raw.enabled_ns;
    if (const Figure count = scaled(raw, least_event_value(run.events[i], activity.busy_ns))) {
      event.scaled = std::round(*count);  // so that printed intervals add up to the summary
      event.running_ns = raw.running_ns;
      event.counted_ns = raw.enabled_ns;
    }
  }
  return usage;
}

Usage usage_of(const CpuWindow& cpu, const Run& run) {
  if (cpu.partial) return {.partial = true};
  Usage usage = usage_of(cpu.activity, reference_of(cpu), run);
  usage.steal_ns = cpu.steal_ns;
  usage.steal_span_ns = cpu.steal_span_ns;
  usage.nmi_claimed = cpu.nmi_claimed;
  usage.kernel_nmi_count = cpu.kernel_nmi_count.value_or(0);
  usage.has_kernel_nmi_count = cpu.kernel_nmi_count.has_value();
  for (const HandlerWindow& handler : cpu.handlers) {
    Usage calls = usage_of(handler);
    calls.nmi_ns = 0;  // the CPU's activity has it already
    usage += calls;
  }
  usage.multiplexing_calls = cpu.multiplexing.calls;
  usage.multiplexing_ns = cpu.multiplexing.ns;
  usage.side_band_calls = cpu.side_band.calls;
  usage.side_band_ns = cpu.side_band.ns;
  add_sensors(usage, cpu, run);
  return usage;
}

Usage usage_of(const CodeWindow& code, const Reference& reference, const Run& run) {
  Usage usage = usage_of(code.activity, reference, run);
  usage.wall_ns = std::max<double>(code.interval_ns, usage.busy_ns);
  usage.cpu_ns = code.weight_ns;
  usage.samples = code.samples;
  return usage;
}

Usage usage_of(const HandlerWindow& handler) {
  Usage usage;
  usage.calls = handler.cost.calls;
  usage.handled = handler.handled;
  usage.nmi_ns = handler.cost.ns;
  usage.max_ns = handler.max_ns;
  for (const Bucket& bucket : handler.histogram) usage.histogram.add(bucket.index, bucket.count);
  if (handler.name == "perf_event_nmi_handler" || handler.name == "perf_ibs_nmi_handler") {
    usage.sampling_calls = usage.calls;
    usage.sampling_ns = usage.nmi_ns;
  }
  return usage;
}

}  // namespace corebusy
