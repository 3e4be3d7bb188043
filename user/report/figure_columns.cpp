#include <algorithm>

#include "model/event_rates.hpp"
#include "report/column.hpp"

namespace corebusy {
namespace {

constexpr unsigned stat_rows = CpuRows | TaskRows;
constexpr unsigned nmi_rows = NmiCpuRows | HandlerRows;
constexpr unsigned clocked_rows = stat_rows | CodeRows | SampleRows;

Figure if_measured(const Row& row, double value) {
  return row.usage.wall_ns > 0 ? Figure(value) : std::nullopt;
}

Figure if_nmis_seen(const Row& row, double value) {
  return row.context.run->nmis_observed ? if_measured(row, value) : std::nullopt;
}

Figure if_cost_seen(const Row& row, double value) {
  return row.context.run->has_profiling_cost ? if_measured(row, value) : std::nullopt;
}

Figure percentile(const Usage& usage, double percent) {
  const Figure ns = usage.histogram.percentile(percent);
  return ns ? Figure(std::min(*ns, usage.max_ns)) : std::nullopt;
}

bool freq_is_estimate(const Row& row) { return row.usage.freq_is_estimate(); }
bool speed_is_estimate(const Row& row) { return row.usage.core_busy_is_estimate(); }

struct Entry {
  const char* field;
  const char* heading;
  Style style;
  unsigned in_table;
  unsigned in_data;
  Figure (*value)(const Row& row, const Usage& usage);
  bool (*is_estimate)(const Row& row) = nullptr;
};

#define FIGURE(formula)                                                                \
  []([[maybe_unused]] const Row& row, [[maybe_unused]] const Usage& usage) -> Figure { \
    return (formula);                                                                  \
  }

// clang-format off
constexpr auto usual_entries = std::to_array<Entry>({
  {"overhead_percent", "Overhead", Style::Share, CodeRows, CodeRows,
   FIGURE(ratio(usage.cpu_ns, row.context.all_cpu_ns, 100))},
  {"freq_mhz", "FREQ MHz", Style::Mhz, clocked_rows, clocked_rows,
   FIGURE(usage.freq_mhz()), freq_is_estimate},
  {"cpu_percent", "CPU%", Style::Percent, clocked_rows, clocked_rows,
   FIGURE(usage.cpu_percent())},
  {"core_busy_percent", "CORE_BUSY%", Style::Percent, clocked_rows, clocked_rows,
   FIGURE(usage.core_busy_percent()), speed_is_estimate},
  {"avg_mhz", "AVG MHz", Style::Mhz, CpuRows, stat_rows,
   FIGURE(usage.average_mhz()), freq_is_estimate},
  {"nominal_mhz", "NOMINAL MHz", Style::Mhz, 0, stat_rows,
   FIGURE(usage.nominal_mhz())},
  {"steal_percent", "STEAL%", Style::Percent, CpuRows, stat_rows,
   FIGURE(usage.steal_percent(row.context.duration_ns))},
  {"cpu_time_s", "CPU time", Style::Seconds, TaskRows, stat_rows | CodeRows,
   FIGURE(usage.partial && usage.wall_ns <= 0 ? Figure() : usage.cpu_ns / 1e9)},
  {"insn_per_cycle", "IPC", Style::Decimal, TaskRows, stat_rows,
   FIGURE(instructions_per_cycle(row.context.run->events, usage))},
  {"samples", "Samples", Style::Count, 0, CodeRows,
   FIGURE(usage.samples)},
  {"nmi_count", "NMIs", Style::Count, stat_rows | NmiCpuRows, stat_rows | NmiCpuRows,
   FIGURE(if_nmis_seen(row, usage.nmi_count))},
  {"unclaimed", "Unclaimed", Style::Count, NmiCpuRows, NmiCpuRows,
   FIGURE(if_nmis_seen(row, std::max(usage.nmi_count - usage.nmi_claimed, 0.0)))},
  {"proc_nmi_count", "/proc NMIs", Style::Count, NmiCpuRows, NmiCpuRows,
   FIGURE(usage.has_kernel_nmi_count ? usage.kernel_nmi_count : Figure())},
  {"nmis_per_s", "NMIs/s", Style::Decimal, NmiCpuRows, NmiCpuRows,
   FIGURE(ratio(if_nmis_seen(row, usage.nmi_count), row.context.duration_ns, 1e9))},
  {"calls", "Calls", Style::Count, HandlerRows, nmi_rows,
   FIGURE(if_nmis_seen(row, usage.calls))},
  {"handled", "Handled", Style::Count, HandlerRows, nmi_rows,
   FIGURE(if_nmis_seen(row, usage.handled))},
  {"calls_per_s", "Calls/s", Style::Decimal, HandlerRows, HandlerRows,
   FIGURE(ratio(if_nmis_seen(row, usage.calls), row.context.duration_ns, 1e9))},
  {"nmi_time_ns", "NMI time", Style::Nanoseconds, stat_rows | nmi_rows, stat_rows | nmi_rows,
   FIGURE(if_nmis_seen(row, usage.nmi_ns))},
  {"nmi_percent", "NMI%", Style::SmallPercent, CpuRows | nmi_rows, stat_rows | nmi_rows,
   FIGURE(ratio(if_nmis_seen(row, usage.nmi_ns), usage.wall_ns, 100))},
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
});

constexpr auto profiling_cost_entries = std::to_array<Entry>({
  {"sampling_count", "Samples", Style::Count, NmiCpuRows, NmiCpuRows,
   FIGURE(if_nmis_seen(row, usage.sampling_calls))},
  {"sampling_ns", "Sampling", Style::Nanoseconds, NmiCpuRows, NmiCpuRows,
   FIGURE(if_nmis_seen(row, usage.sampling_ns))},
  {"multiplexing_count", "Rotations", Style::Count, NmiCpuRows, NmiCpuRows,
   FIGURE(if_cost_seen(row, usage.multiplexing_calls))},
  {"multiplexing_ns", "Multiplexing", Style::Nanoseconds, NmiCpuRows, NmiCpuRows,
   FIGURE(if_cost_seen(row, usage.multiplexing_ns))},
  {"side_band_count", "Records", Style::Count, NmiCpuRows, NmiCpuRows,
   FIGURE(if_cost_seen(row, usage.side_band_calls))},
  {"side_band_ns", "Side-band", Style::Nanoseconds, NmiCpuRows, NmiCpuRows,
   FIGURE(if_cost_seen(row, usage.side_band_ns))},
  {"profiling_percent", "Profiling%", Style::SmallPercent, NmiCpuRows, NmiCpuRows,
   FIGURE(ratio(if_cost_seen(row, usage.sampling_ns + usage.multiplexing_ns + usage.side_band_ns),
                usage.wall_ns, 100))},
});
// clang-format on

#undef FIGURE

void add_entries(std::vector<Column>& columns, std::span<const Entry> entries) {
  for (const Entry& entry : entries) {
    columns.push_back(
        {entry.field, entry.heading, entry.style, entry.in_table, entry.in_data,
         [value = entry.value](const Row& row) { return to_cell(value(row, row.usage)); },
         entry.is_estimate});
  }
}

void add_sensor_columns(std::vector<Column>& columns, const Run& run) {
  for (size_t index = 0; index < run.sensors.size(); index++) {
    const Sensor* sensor = find_sensor(run.sensors[index]);
    if (sensor == nullptr) continue;
    const Sensor::Kind kind = sensor->kind;
    const bool is_count = kind == Sensor::Kind::Count || kind == Sensor::Kind::Interrupts;
    const auto value = [index, kind](const Row& row) -> Cell {
      if (index >= row.usage.sensors.size() || row.usage.sensors[index].span_ns <= 0) return {};
      const SensorUsage& sums = row.usage.sensors[index];
      if (kind == Sensor::Kind::Joules)
        return to_cell(ratio(sums.sum, row.context.duration_ns, 1e9));
      if (kind == Sensor::Kind::Residency) return std::min(sums.sum / sums.span_ns * 100, 100.0);
      return kind == Sensor::Kind::Temperature ? sums.highest : sums.sum;
    };
    columns.push_back({std::string(sensor->field), std::string(sensor->heading),
                       is_count ? Style::Count : Style::Percent, CpuRows, CpuRows, value});
  }
}

void add_event_columns(std::vector<Column>& columns, const Run& run, const ViewOptions& options) {
  const unsigned in_table = run.events_chosen && options.by_chosen ? stat_rows : 0;
  for (size_t index = 0; index < run.events.size(); index++) {
    const std::string& name = run.events[index];
    if (is_clock_event(name) || std::ranges::find(columns, name, &Column::field) != columns.end())
      continue;
    const auto sums = [index](const Row& row) {
      return index < row.usage.events.size() ? row.usage.events[index] : EventUsage{};
    };
    const auto was_scaled = [sums](const Row& row) {
      return sums(row).running_ns < sums(row).enabled_ns * 0.999;
    };
    columns.push_back({name, name, Style::Count, in_table, stat_rows,
                       [sums](const Row& row) { return to_cell(sums(row).count()); }, was_scaled,
                       false, true});
    columns.push_back({name + "_per_cpu_sec", name + "/cpu-sec", Style::Decimal, 0, stat_rows,
                       [sums](const Row& row) {
                         return to_cell(ratio(sums(row).count(), sums(row).enabled_ns, 1e9));
                       },
                       was_scaled, false, true});
  }
}

void add_delta_columns(std::vector<Column>& columns) {
  for (size_t role = 0; role < role_names.size(); role++) {
    const std::string name(role_names[role]);
    columns.push_back({name, name, Style::Count, SampleRows, SampleRows, [role](const Row& row) {
                         if (row.sample == nullptr ||
                             row.sample->activity.roles[role].running_ns == 0)
                           return Cell();
                         return Cell(static_cast<double>(row.sample->activity.roles[role].value));
                       }});
  }
}

}  // namespace

std::vector<Column> figure_columns(const Run& run, const ViewOptions& options, RowKind kind) {
  std::vector<Column> columns;
  add_entries(columns, usual_entries);
  if (options.profiling_cost) add_entries(columns, profiling_cost_entries);
  add_sensor_columns(columns, run);
  if (kind == SampleRows) add_delta_columns(columns);
  if ((kind & stat_rows) != 0) add_event_columns(columns, run, options);
  columns.push_back({"partial", "Partial", Style::Flag, 0, stat_rows | NmiCpuRows,
                     [](const Row& row) { return Cell(row.usage.partial); }});
  std::erase_if(columns, [&](const Column& column) {
    // Time is stolen from CPUs, and the kernel does not say from which tasks.
    return (column.in_data & kind) == 0 || (column.field == "steal_percent" && options.by_tasks());
  });

  // The table says once what is unavailable, rather than fill columns with dashes.
  const auto is_missing = [&](std::string_view subject) {
    return std::ranges::any_of(run.unavailable,
                               [&](const Note& note) { return note.subject == subject; });
  };
  const bool has_ipc =
      !is_missing("instructions") && std::ranges::any_of(run.events, [](const std::string& name) {
        return name.starts_with("instructions");
      });
  for (Column& column : columns) {
    const bool hidden = column.field.starts_with("nmi_") ? !run.nmis_observed
                        : column.field == "insn_per_cycle"
                            ? !has_ipc
                            : kind == SampleRows && is_missing(column.field);
    if (hidden) column.in_table &= nmi_rows;
  }
  return columns;
}

}  // namespace corebusy
