#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "format/cells.hpp"
#include "format/escape.hpp"
#include "format/grid.hpp"
#include "format/table_sections.hpp"
#include "model/quantities.hpp"

namespace corebusy {
namespace {

// A line for each power of two, from the first that has calls to the last.
std::string histogram_text(const std::string& name, const Histogram& histogram) {
  constexpr uint64_t bar_width = 40;
  std::map<int, uint64_t> by_power;
  uint64_t most = 1;
  for (size_t index = 0; index < histogram.counts().size(); index++) {
    if (histogram.counts()[index] == 0) continue;
    most = std::max(most,
                    by_power[std::bit_width(nmi_bucket_floor(index))] += histogram.counts()[index]);
  }
  if (by_power.empty()) return "";
  Grid grid("rlrrl");
  for (int power = by_power.begin()->first; power <= by_power.rbegin()->first; power++) {
    const uint64_t count = by_power[power];
    const size_t bar = std::ceil(1.0 * count / most * bar_width);
    grid.add({duration_text(uint64_t{1} << power >> 1), "to", duration_text(uint64_t{1} << power),
              grouped(count), std::string(bar, '#')});
  }
  return fmt::format("\n{}\n{}", printable(name), grid.text());
}

std::string histograms(const Report& report) {
  std::map<std::string, Histogram> by_name;
  for (const Row& row : report.rows) {
    const std::string name =
        report.kind == HandlerRows ? row.key.handler : fmt::format("CPU {}", row.key.cpu);
    by_name[row.label.empty() ? name : row.label] += row.usage.histogram;
  }
  std::string text;
  for (const auto& [name, histogram] : by_name) text += histogram_text(name, histogram);
  return text;
}

std::string slowest(const Report& report) {
  Grid grid("lrrlrl");
  grid.add({"Slowest, at", "Took", "CPU", "Handler", "PID", "Interrupted"});
  for (const SlowNmi& nmi : report.period.slow_nmis) {
    grid.add({utc_text(nmi.unix_time_ns), duration_text(nmi.duration_ns), std::to_string(nmi.cpu),
              printable(nmi.handler), nmi.task.pid < 0 ? "-" : std::to_string(nmi.task.pid),
              printable(nmi.task.comm)});
  }
  return grid.size() > 1 ? '\n' + grid.text() : "";
}

// The profiling cost gets a table of its own, as one would be too wide.
std::string per_cpu(const Report& report, std::span<const Column> columns, const Row& total,
                    std::span<const Row> rows) {
  const auto cost = report.options.columns.empty() || report.kind == HandlerRows
                        ? std::ranges::find(columns, "sampling_count", &Column::field)
                        : columns.end();
  std::string text;
  if (report.run.nmis_observed) text = '\n' + grid_of({columns.begin(), cost}, &total, rows).text();
  if (cost == columns.end()) return text;
  std::vector<Column> cost_columns{columns.front()};
  cost_columns.insert(cost_columns.end(), cost, columns.end());
  return text + '\n' + grid_of(cost_columns, &total, rows).text();
}

}  // namespace

std::string nmi_sections(const Report& report) {
  std::string text;
  if (!report.run.nmis_observed) {
    text = "\nNMIs cannot be observed here: the kernel has no nmi_handler tracepoint.\n";
  } else if (report.total.usage.calls <= 0) {
    text = "\nNo NMIs happened.\n";
  } else if (report.kind == HandlerRows) {
    text = '\n' + grid_of(report.columns, &report.total, report.rows).text();
  }
  text += report.kind == HandlerRows
              ? per_cpu(report, report.nmi_cpu_columns(), report.all_cpus, report.cpus)
              : per_cpu(report, report.columns, report.total, report.rows);
  return text + slowest(report) + (report.options.histograms ? histograms(report) : "");
}

}  // namespace corebusy
