#include "model/formulas.hpp"

#include <algorithm>
#include <cmath>
#include <span>

namespace corebusy {
namespace {

// Some hypervisors offer counters that say they run, yet barely move. No real core is this slow.
constexpr double least_cycles_per_busy_ns = 0.02;
constexpr double least_instructions_per_busy_ns = 0.0001;
// Other hypervisors make counters leap. The upper limit has some slack, as the clock and the
// counters are not read at quite the same instant.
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

// The first source of `order` that gives a value.
Choice first_known(std::span<const uint32_t> order, std::initializer_list<Choice> choices) {
  for (const uint32_t source : order) {
    const auto* found = std::ranges::find(choices, source, &Choice::source);
    if (found != choices.end() && found->value) return *found;
  }
  return {};
}

const SourceOrder& order_of(const Run& run) {
  static const SourceOrder of_first_release{{FromCycles, FromAperf, FromCyclesTime, FromProbe},
                                            {FromRefCycles, FromMperf, FromSched}};
  return run.sources.freq.empty() ? of_first_release : run.sources;
}

void add_three_figures(Usage& usage, const Activity& activity, const Reference& reference,
                       const SourceOrder& order) {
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
  const Choice share =
      first_known(order.cpu, {{ratio(roles[Mperf], roles[Tsc]), FromMperf},
                              {ratio(roles[RefCycles], roles[Tsc]), FromRefCycles},
                              {ratio(activity.busy_ns, activity.span_ns), FromSched}});
  const Choice freq =
      first_known(order.freq, {{times_tsc(Aperf, Mperf), FromAperf},
                               {times_tsc(Cycles, RefCycles), FromCycles},
                               {ratio(roles[Cycles], activity.busy_ns, 1000), FromCyclesTime},
                               {ratio(activity.probe_cycles, activity.probe_ns, 1000), FromProbe}});
  const Figure over_tsc = ratio(roles[Aperf], roles[Mperf]);
  const Choice speed = over_tsc && !reference.has_own_nominal
                           ? Choice{over_tsc, FromAperf}
                           : Choice{ratio(freq.value, reference.nominal_mhz), freq.source};

  usage.estimated_sources = order.estimates;
  if (activity.billed_ns) {
    usage.wall_ns = std::max(activity.span_ns, *activity.billed_ns);
    usage.busy_ns = *activity.billed_ns;
    usage.cpu_sources = FromSched;
  } else if (share.value) {
    usage.wall_ns = activity.span_ns;
    usage.busy_ns = std::min(*share.value, 1.0) * usage.wall_ns;
    usage.cpu_sources = share.source;
  } else {
    usage.wall_ns = usage.unjudged_ns = activity.span_ns;
  }
  usage.cpu_ns = usage.busy_ns;
  if (reference.nominal_mhz > 0) {
    usage.nominal_span_ns = usage.busy_ns;
    usage.nominal_cycles = reference.nominal_mhz / 1000 * usage.busy_ns;
  }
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
  const double mhz =
      cpu.tsc_mhz > 0 ? cpu.tsc_mhz : ratio(tsc.value, tsc.running_ns, 1000).value_or(0);
  if (mhz < least_cycles_per_busy_ns * 1000 || mhz > most_cycles_per_ns * 1000)
    return {.nominal_mhz = cpu.place.nominal_mhz};
  const bool own = cpu.place.has_own_nominal;
  return {.tsc_mhz = mhz, .nominal_mhz = own ? cpu.place.nominal_mhz : mhz, .has_own_nominal = own};
}

References::References(const Window& window) {
  for (const CpuWindow& cpu : window.cpus) {
    if (cpu.partial) continue;
    const Reference own = by_cpu_[cpu.place.cpu] = reference_of(cpu);
    if (by_cpu_.size() == 1 || (common_.tsc_mhz <= 0 && own.tsc_mhz > 0)) common_ = own;
    const bool differs =
        std::abs(own.nominal_mhz - common_.nominal_mhz) > common_.nominal_mhz / 100;
    const bool follows_tsc = common_.tsc_mhz > 0 && !own.has_own_nominal;
    if (differs && !follows_tsc) common_.nominal_mhz = 0;  // big and little cores
  }
}

const Reference& References::of(int cpu) const {
  const auto found = by_cpu_.find(cpu);
  return found == by_cpu_.end() ? common_ : found->second;
}

Usage usage_of(const Activity& activity, const Reference& reference, const Run& run) {
  Usage usage;
  add_three_figures(usage, activity, reference, order_of(run));
  usage.nmi_count = activity.nmi_count;
  usage.nmi_ns = activity.nmi_ns;
  for (const Delays& delays : activity.delays) usage.lost += LostTime(delays);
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
  usage.occurrences = code.occurrences;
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
    usage.sampling_calls = usage.handled;  // not all calls: each gets the other's NMIs too
    usage.sampling_ns = usage.nmi_ns;
  }
  return usage;
}

}  // namespace corebusy
