// The figures that follow from a run's own lists of sensors and events.
#include <algorithm>
#include <set>

#include "model/event_rates.hpp"
#include "report/event_values.hpp"
#include "report/figures.hpp"

namespace corebusy {
namespace {

// Null where no CPU of the row carries the sensor.
const SensorUsage* sensor_sums(const Usage& usage, size_t index) {
  const bool is_read = index < usage.sensors.size() && usage.sensors[index].span_ns > 0;
  return is_read ? &usage.sensors[index] : nullptr;
}

EventUsage event_sums(const Usage& usage, size_t index) {
  return index < usage.events.size() ? usage.events[index] : EventUsage{};
}

bool was_scaled(const Usage& usage, size_t index) {
  const EventUsage sums = event_sums(usage, index);
  return sums.running_ns < sums.enabled_ns * 0.999;
}

bool has_field(const std::vector<Column>& columns, std::string_view field) {
  return std::ranges::find(columns, field, &Column::field) != columns.end();
}

// Other columns already show these times, so they are for --fail-if, --sort and --columns.
void add_time_column(std::vector<Column>& columns, const std::string& name, size_t index,
                     RowKind kind) {
  if (has_field(columns, name)) return;
  const auto time = [name, index](const Row& row) {
    return to_cell(is_run_time(name) ? run_time_ns(name, row)
                                     : event_sums(row.usage, index).count());
  };
  columns.push_back({.field = name,
                     .heading = name,
                     .style = Style::Nanoseconds,
                     .in_data = kind,
                     .value = time,
                     .is_event = true,
                     .is_on_request = true});
}

void add_miss_columns(std::vector<Column>& columns, const Run& run, unsigned in_table,
                      RowKind kind) {
  for (const MissShare& share : miss_shares(run.events)) {
    if (has_field(columns, share.field)) continue;
    const auto percent = [share](const Row& row) {
      return to_cell(ratio(event_sums(row.usage, share.misses).count(),
                           event_sums(row.usage, share.all).count(), 100));
    };
    const auto is_estimate = [share](const Row& row) {
      return was_scaled(row.usage, share.misses) || was_scaled(row.usage, share.all);
    };
    columns.push_back({std::string(share.field), std::string(share.heading), Style::SmallPercent,
                       in_table, kind, percent, is_estimate});
  }
}

}  // namespace

void add_sensor_columns(std::vector<Column>& columns, const Run& run) {
  for (size_t index = 0; index < run.sensors.size(); index++) {
    const Sensor* sensor = find_sensor(run.sensors[index]);
    if (sensor == nullptr) continue;
    const Sensor::Kind kind = sensor->kind;
    const bool is_count = kind == Sensor::Kind::Count || kind == Sensor::Kind::Interrupts;
    const auto value = [index, kind](const Row& row) -> Cell {
      const SensorUsage* sums = sensor_sums(row.usage, index);
      if (sums == nullptr) return {};
      if (kind == Sensor::Kind::Joules)
        return to_cell(ratio(sums->sum, row.context.duration_ns, 1e9));
      if (kind == Sensor::Kind::Residency) return std::min(sums->sum / sums->span_ns * 100, 100.0);
      return kind == Sensor::Kind::Temperature ? sums->highest : sums->sum;
    };
    columns.push_back({std::string(sensor->field), std::string(sensor->heading),
                       is_count ? Style::Count : Style::Percent, CpuRows, CpuRows, value});
  }
}

void add_sensor_series(std::vector<Series>& series, const Run& run) {
  for (size_t index = 0; index < run.sensors.size(); index++) {
    const Sensor* sensor = find_sensor(run.sensors[index]);
    if (sensor == nullptr) continue;
    const Sensor::Kind kind = sensor->kind;
    const auto value = [index, kind](const Usage& usage) -> Figure {
      const SensorUsage* sums = sensor_sums(usage, index);
      if (sums == nullptr) return std::nullopt;
      if (kind == Sensor::Kind::Temperature) return sums->latest;
      return kind == Sensor::Kind::Residency ? sums->measured / 1e9 : sums->measured;
    };
    series.push_back({std::string(sensor->metric), "The source of " + run.sensors[index] + ".",
                      value, kind == Sensor::Kind::Temperature});
  }
}

void add_event_columns(std::vector<Column>& columns, const Run& run, const ViewOptions& options,
                       RowKind kind) {
  const bool is_code = kind == CodeRows;
  const unsigned in_table = run.events_chosen && (options.by_chosen || is_code) ? kind : 0U;
  for (size_t index = 0; index < run.events.size(); index++) {
    const std::string& name = run.events[index];
    if (is_clock_event(name) || is_run_time(name)) add_time_column(columns, name, index, kind);
    // The usual clock is shown under either name.
    if (is_clock_event(name) && !run.events_chosen)
      add_time_column(columns, "task-clock", index, kind);
    if (has_field(columns, name)) continue;
    const EventUnit* unit = unit_of(run, name);
    const auto count = [index, unit](const Row& row) {
      return to_cell(in_unit(event_sums(row.usage, index).count(), unit));
    };
    const auto rate = [index, is_code, unit](const Row& row) {
      return to_cell(in_unit(per_cpu_sec(event_sums(row.usage, index), row.usage, is_code), unit));
    };
    const auto is_estimate = [index](const Row& row) { return was_scaled(row.usage, index); };
    columns.push_back({name, name, unit != nullptr ? Style::SmallPercent : Style::Count, in_table,
                       kind, count, is_estimate, false, true});
    columns.push_back({name + "_per_cpu_sec", name + "/cpu-sec", Style::Decimal,
                       is_code ? in_table : 0, kind, rate, is_estimate, false, true});
  }
  add_miss_columns(columns, run, in_table, kind);
}

void add_event_series(std::vector<Series>& series, const Run& run) {
  std::set<std::string_view> added;
  for (size_t index = 0; index < run.events.size(); index++) {
    if (!added.insert(run.events[index]).second) continue;
    const auto count = [index, unit = unit_of(run, run.events[index])](const Usage& usage) {
      const EventUsage sums = event_sums(usage, index);
      return sums.count() ? in_unit(sums.scaled, unit) : Figure();
    };
    series.push_back({"events_total", "Counts of perf events, scaled where they were multiplexed.",
                      count, false, run.events[index]});
  }
}

}  // namespace corebusy
