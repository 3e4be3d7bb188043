// The table of figures. Every format, --sort, --fail-if, --compare and Prometheus read it.
#include "report/figures.hpp"

#include <algorithm>

#include "model/event_rates.hpp"
#include "report/figure_entry.hpp"
#include "report/sample_frames.hpp"

namespace corebusy {
namespace {

Figure if_measured(const Row& row, double value) {
  return row.usage.wall_ns > 0 ? Figure(value) : std::nullopt;
}

Figure if_nmis_seen(const Row& row, double value) {
  return row.context.run->nmis_observed ? if_measured(row, value) : std::nullopt;
}

Figure if_cost_seen(const Row& row, Topic cost, double value) {
  const Run& run = *row.context.run;
  const bool is_seen = run.has_profiling_cost && find_note(run.unavailable, cost) == nullptr;
  return is_seen ? if_measured(row, value) : std::nullopt;
}

Figure profiling_ns(const Row& row) {
  const Figure multiplexing = if_cost_seen(row, Topic::Multiplexing, row.usage.multiplexing_ns);
  const Figure side_band = if_cost_seen(row, Topic::SideBand, row.usage.side_band_ns);
  return multiplexing && side_band ? row.usage.sampling_ns + *multiplexing + *side_band : Figure();
}

Figure percentile(const Usage& usage, double percent) {
  const Figure ns = usage.histogram.percentile(percent);
  return ns ? Figure(std::min(*ns, usage.max_ns)) : std::nullopt;
}

bool freq_is_estimate(const Row& row) { return row.usage.freq_is_estimate(); }
bool speed_is_estimate(const Row& row) { return row.usage.core_busy_is_estimate(); }

bool sees_nmis(const Run& run) { return run.nmis_observed; }
bool counts_instructions(const Run& run) {
  return find_note(run.unavailable, "instructions") == nullptr &&
         std::ranges::any_of(run.events,
                             [](const auto& name) { return name.starts_with("instructions"); });
}

// Time is stolen from CPUs, and the kernel does not say from which tasks.
bool rows_are_places(const Setting& setting) { return !setting.options.by_tasks(); }
bool rows_count_events(const Setting& setting) {
  return setting.kind != CodeRows || code_has_events(setting.run);
}
bool samples_an_event(const Setting& setting) { return !setting.run.sample_on.empty(); }
constexpr Traits profiling_cost{
    .exists = [](const Setting& setting) { return setting.options.profiling_cost; }};

// clang-format off
constexpr FigureEntry figure_table[] = {
  {"overhead_percent", "Overhead", Style::Share, CodeRows, CodeRows,
   FIGURE(overhead_percent(usage, row.context)),
   {.compared = CodeRows}},
  {"inclusive_percent", "Inclusive", Style::Share, CodeRows, CodeRows,
   FIGURE(row.label.empty() || row.inclusive_percent > 0 ? row.inclusive_percent : Figure()),
   {.exists = [](const Setting& setting) { return setting.options.has_inclusive_shares(); }}},
  {"freq_mhz", "FREQ MHz", Style::Mhz, clocked_rows, clocked_rows | WhyRows,
   FIGURE(usage.freq_mhz()),
   {.is_estimate = freq_is_estimate, .compared = stat_rows | CodeRows, .exports = {
     {stat_rows, "cycles_total", "Clock cycles during clocked_seconds_total.",
      &Usage::cycles, &Usage::clocked_ns},
     {stat_rows, "clocked_seconds_total", "Busy time with a known clock.",
      &Usage::clocked_ns, &Usage::clocked_ns, 1e9}}}},
  {"cpu_percent", "CPU%", Style::Percent, clocked_rows, clocked_rows,
   FIGURE(usage.cpu_percent()),
   {.compared = stat_rows, .exports = {
     {stat_rows, "busy_seconds_total", "Time not idle.", &Usage::busy_ns, &Usage::wall_ns, 1e9},
     {CpuRows, "observed_seconds_total", "Time measured.",
      &Usage::wall_ns, &Usage::wall_ns, 1e9}}}},
  {"core_busy_percent", "CORE_BUSY%", Style::Percent, clocked_rows, clocked_rows | WhyRows,
   FIGURE(usage.core_busy_percent()),
   {.is_estimate = speed_is_estimate, .compared = stat_rows, .exports = {
     {stat_rows, "nominal_seconds_total",
      "Time that the work of rated_seconds_total takes at nominal speed.",
      &Usage::nominal_ns, &Usage::rated_ns, 1e9},
     {stat_rows, "rated_seconds_total", "Busy time with a known speed.",
      &Usage::rated_ns, &Usage::rated_ns, 1e9}}}},
  {"avg_mhz", "AVG MHz", Style::Mhz, CpuRows, stat_rows,
   FIGURE(usage.average_mhz()),
   {.is_estimate = freq_is_estimate}},
  {"nominal_mhz", "NOMINAL MHz", Style::Mhz, 0, stat_rows,
   FIGURE(usage.nominal_mhz())},
  {"steal_percent", "STEAL%", Style::Percent, CpuRows, stat_rows,
   FIGURE(usage.steal_percent(row.context.duration_ns)),
   {.exists = rows_are_places, .exports = {
     {CpuRows, "steal_seconds_total", "Time that the hypervisor gave to others.",
      &Usage::steal_ns, &Usage::steal_span_ns, 1e9}}}},
  {"cpu_time_s", "CPU time", Style::Seconds, TaskRows, stat_rows | CodeRows,
   FIGURE(usage.partial && usage.wall_ns <= 0 ? Figure() : usage.cpu_ns / 1e9)},
  {"insn_per_cycle", "IPC", Style::Decimal, TaskRows | CodeRows, stat_rows | CodeRows,
   FIGURE(instructions_per_cycle(row.context.run->events, usage)),
   {.exists = rows_count_events, .can_be_known = counts_instructions}},
  {"samples", "Samples", Style::Count, 0, CodeRows,
   FIGURE(usage.samples)},
  {"occurrences", "Occurrences", Style::Count, CodeRows, CodeRows,
   FIGURE(usage.occurrences),
   {.exists = samples_an_event}},
  {"nmi_count", "NMIs", Style::Count, stat_rows | NmiCpuRows, stat_rows | NmiCpuRows,
   FIGURE(if_nmis_seen(row, usage.nmi_count)),
   {.can_be_known = sees_nmis, .compared = NmiCpuRows, .exports = {
     {CpuRows, "nmis_total", "NMIs.", &Usage::nmi_count, &Usage::wall_ns}}}},
  {"unclaimed", "Unclaimed", Style::Count, NmiCpuRows, NmiCpuRows,
   FIGURE(if_nmis_seen(row, std::max(usage.nmi_count - usage.nmi_claimed, 0.0))),
   {.can_be_known = sees_nmis, .exports = {
     {CpuRows, "claimed_nmis_total", "NMIs that a handler claimed.",
      &Usage::nmi_claimed, &Usage::wall_ns}}}},
  {"proc_nmi_count", "/proc NMIs", Style::Count, NmiCpuRows, NmiCpuRows,
   FIGURE(usage.has_kernel_nmi_count ? usage.kernel_nmi_count : Figure())},
  {"nmis_per_s", "NMIs/s", Style::Decimal, NmiCpuRows, NmiCpuRows,
   FIGURE(ratio(if_nmis_seen(row, usage.nmi_count), row.context.duration_ns, 1e9))},
  {"calls", "Calls", Style::Count, HandlerRows, nmi_rows,
   FIGURE(if_nmis_seen(row, usage.calls)),
   {.compared = HandlerRows, .exports = {
     {HandlerRows, "calls_total", "Calls of an NMI handler.", &Usage::calls, &Usage::calls}}}},
  {"handled", "Handled", Style::Count, HandlerRows, nmi_rows,
   FIGURE(if_nmis_seen(row, usage.handled)),
   {.exports = {
     {HandlerRows, "handled_total", "Calls in which the handler claimed the NMI.",
      &Usage::handled, &Usage::calls}}}},
  {"calls_per_s", "Calls/s", Style::Decimal, HandlerRows, HandlerRows,
   FIGURE(ratio(if_nmis_seen(row, usage.calls), row.context.duration_ns, 1e9))},
  {"nmi_time_ns", "NMI time", Style::Nanoseconds, stat_rows | nmi_rows, stat_rows | nmi_rows,
   FIGURE(if_nmis_seen(row, usage.nmi_ns)),
   {.can_be_known = sees_nmis, .compared = nmi_rows, .exports = {
     {CpuRows, "nmi_seconds_total", "Time in NMI handlers.", &Usage::nmi_ns, &Usage::wall_ns, 1e9},
     {HandlerRows, "seconds_total", "Time in an NMI handler.",
      &Usage::nmi_ns, &Usage::calls, 1e9}}}},
  {"nmi_percent", "NMI%", Style::SmallPercent, CpuRows | nmi_rows, stat_rows | nmi_rows,
   FIGURE(ratio(if_nmis_seen(row, usage.nmi_ns), usage.wall_ns, 100)),
   {.can_be_known = sees_nmis}},
  {"mean_ns", "Mean", Style::Nanoseconds, HandlerRows, nmi_rows,
   FIGURE(ratio(usage.nmi_ns, usage.calls))},
  {"p50_ns", "p50", Style::Nanoseconds, HandlerRows, nmi_rows,
   FIGURE(percentile(usage, 50))},
  {"p99_ns", "p99", Style::Nanoseconds, HandlerRows, nmi_rows,
   FIGURE(percentile(usage, 99))},
  {"max_ns", "Max", Style::Nanoseconds, nmi_rows, nmi_rows,
   FIGURE(usage.calls > 0 ? usage.max_ns : Figure())},
  {"interval_ns", "Interval", Style::Nanoseconds, SampleRows, SampleRows,
   FIGURE(usage.wall_ns)},
  {"busy_ns", "Busy", Style::Nanoseconds, SampleRows, SampleRows,
   FIGURE(usage.busy_ns)},
  {"sampling_count", "Samples", Style::Count, NmiCpuRows, NmiCpuRows,
   FIGURE(if_nmis_seen(row, usage.sampling_calls)), profiling_cost},
  {"sampling_ns", "Sampling", Style::Nanoseconds, NmiCpuRows, NmiCpuRows,
   FIGURE(if_nmis_seen(row, usage.sampling_ns)), profiling_cost},
  {"multiplexing_count", "Rotations", Style::Count, NmiCpuRows, NmiCpuRows,
   FIGURE(if_cost_seen(row, Topic::Multiplexing, usage.multiplexing_calls)), profiling_cost},
  {"multiplexing_ns", "Multiplexing", Style::Nanoseconds, NmiCpuRows, NmiCpuRows,
   FIGURE(if_cost_seen(row, Topic::Multiplexing, usage.multiplexing_ns)), profiling_cost},
  {"side_band_count", "Records", Style::Count, NmiCpuRows, NmiCpuRows,
   FIGURE(if_cost_seen(row, Topic::SideBand, usage.side_band_calls)), profiling_cost},
  {"side_band_ns", "Side-band", Style::Nanoseconds, NmiCpuRows, NmiCpuRows,
   FIGURE(if_cost_seen(row, Topic::SideBand, usage.side_band_ns)), profiling_cost},
  {"profiling_percent", "Profiling%", Style::SmallPercent, NmiCpuRows, NmiCpuRows,
   FIGURE(ratio(profiling_ns(row), usage.wall_ns, 100)), profiling_cost},
};
// clang-format on

std::vector<std::reference_wrapper<const FigureEntry>> entries_for(const Run& run) {
  std::vector<std::reference_wrapper<const FigureEntry>> entries(std::begin(figure_table),
                                                                 std::end(figure_table));
  if (run.has_lost_time) std::ranges::copy(lost_time_figures(), std::back_inserter(entries));
  return entries;
}

bool can_be_known(const FigureEntry& entry, const Run& run) {
  return entry.traits.can_be_known == nullptr || entry.traits.can_be_known(run);
}

void add_delta_columns(std::vector<Column>& columns, const Run& run) {
  for (size_t role = 0; role < role_names.size(); role++) {
    const std::string name(role_names[role]);
    const auto delta = [role](const Row& row) {
      const Count count = row.sample != nullptr ? row.sample->activity.roles[role] : Count{};
      return count.running_ns > 0 ? to_cell(count.value) : Cell();
    };
    const bool is_missing = find_note(run.unavailable, name) != nullptr;
    columns.push_back({name, name, Style::Count, is_missing ? 0U : SampleRows, SampleRows, delta});
  }
}

}  // namespace

std::vector<Column> figure_columns(const Run& run, const ViewOptions& options, RowKind kind) {
  std::vector<Column> columns;
  for (const FigureEntry& entry : entries_for(run)) {
    const Traits& traits = entry.traits;
    if ((entry.in_data & kind) == 0) continue;
    if (traits.exists != nullptr && !traits.exists({run, options, kind})) continue;
    columns.push_back(
        {.field = entry.field,
         .heading = entry.heading,
         .style = entry.style,
         .in_table = can_be_known(entry, run) ? entry.in_table : entry.in_table & nmi_rows,
         .in_data = entry.in_data,
         .value = [value = entry.value](const Row& row) { return to_cell(value(row, row.usage)); },
         .is_estimate = traits.is_estimate,
         .is_compared = (traits.compared & kind) != 0});
  }
  if (kind == CpuRows) add_sensor_columns(columns, run);
  if (kind == SampleRows) add_delta_columns(columns, run);
  if (kind == SampleRows && options.stacks && options.shape() == Format::Shape::Flat)
    columns.push_back(sample_stack_column());
  // Samples of an event stand for no time.
  if (kind == CodeRows && !run.sample_on.empty())
    std::ranges::find(columns, "cpu_time_s", &Column::field)->value = [](const Row&) {
      return Cell();
    };
  if ((kind & stat_rows) != 0 || (kind == CodeRows && code_has_events(run)))
    add_event_columns(columns, run, options, kind);
  if ((kind & (stat_rows | NmiCpuRows)) != 0) {
    columns.push_back({"partial", "Partial", Style::Flag, 0, kind,
                       [](const Row& row) { return Cell(row.usage.partial); }});
  }
  return columns;
}

std::vector<Series> exported_series(const Run& run, RowKind kind) {
  std::vector<Series> series;
  for (const FigureEntry& entry : entries_for(run)) {
    for (const Export& counter : entry.traits.exports) {
      if ((counter.kinds & kind) == 0 || !can_be_known(entry, run)) continue;
      series.push_back({counter.name, counter.help, [&counter](const Usage& usage) {
                          if (counter.formula != nullptr)
                            return ratio(counter.formula(usage), counter.unit);
                          return usage.*counter.known_if > 0 ? usage.*counter.sum / counter.unit
                                                             : Figure();
                        }});
    }
  }
  if (kind == CpuRows) {
    add_sensor_series(series, run);
    add_event_series(series, run);
  }
  return series;
}

}  // namespace corebusy
