#include "report/variation.hpp"

#include <algorithm>

namespace corebusy {

std::vector<Column> work_columns(const Report& report) {
  const Period& period = report.period;
  const double elapsed_ns = period.command_runs > 0
                                ? 1.0 * period.command.elapsed_ns / period.command_runs
                                : period.duration_ns;
  const auto elapsed = [elapsed_ns, total = report.total.label](const Row& row) {
    return row.label == total ? Cell(elapsed_ns / 1e9) : Cell();
  };
  std::vector<Column> columns{{"elapsed_s", "Elapsed", Style::Seconds, 0, report.kind, elapsed}};
  const auto cpu_time = std::ranges::find(report.all_columns, "cpu_time_s", &Column::field);
  if (cpu_time == report.all_columns.end()) return columns;
  columns.push_back(*cpu_time);
  const auto cycles = [](const Row& row) {
    return to_cell(ratio(row.usage.cycles, row.usage.clocked_ns, row.usage.cpu_ns));
  };
  columns.push_back({"clock_cycles", "Cycles", Style::Count, 0, report.kind, cycles,
                     [](const Row& row) { return row.usage.freq_is_estimate(); }});
  return columns;
}

void Variation::add(const Report& run) {
  runs_++;
  for (const Column& column : work_columns(run)) {
    if (const Figure value = to_figure(column.value(run.total))) totals_[column.field].add(*value);
  }
  for (const Row& row : run.rows) rows_[row.key].add(row.usage.cpu_ns / 1e9);
}

Moments Variation::of_total(const std::string& field) const {
  const auto found = totals_.find(field);
  return found != totals_.end() ? found->second : Moments{};
}

Moments Variation::of_row(const RowKey& key) const {
  const auto found = rows_.find(key);
  Moments moments = found != rows_.end() ? found->second : Moments{};
  moments.count = runs_;
  return moments;
}

}  // namespace corebusy
