#include <fmt/format.h>

#include "base/text.hpp"
#include "format/cells.hpp"
#include "format/escape.hpp"
#include "format/grid.hpp"
#include "format/table_sections.hpp"

namespace corebusy {
namespace {

std::string spread_text(Figure percent) {
  return percent ? fmt::format("+-{:.2f}%", *percent) : "";
}

std::string metric_text(const Metric& metric) {
  constexpr size_t width = 7;
  std::string text = fixed(metric.value, metric.decimals);
  text.insert(0, width - std::min(text.size(), width), ' ');
  return text.append(metric.unit.starts_with('%') ? "" : " ").append(printable(metric.unit));
}

}  // namespace

std::string event_section(const Report& report) {
  Grid grid("rllrr");
  const std::vector<EventRate> events = report.events_of(report.total);
  for (size_t i = 0; i < events.size(); i++) {
    const EventRate& event = events[i];
    if (!event.supported && !report.run.events_chosen) continue;
    std::string count = "-";
    if (event.count && event.is_clock) {
      count = grouped(*event.count / 1e6, 2) + " msec";
    } else if (event.count) {
      count = grouped(*event.count, event.has_fraction ? 2 : 0);
      if (!event.unit.empty()) count += ' ' + printable(event.unit);
    }
    const double running = event.running_percent.value_or(100);
    grid.add({count, printable(event.name),
              event.metrics.empty() ? "" : metric_text(event.metrics.front()),
              report.spread ? spread_text(report.spread->events[i]) : "",
              running < 99.995 ? fmt::format("({:.2f}%)", running) : ""});
    for (size_t more = 1; more < event.metrics.size(); more++)
      grid.add({"", "", metric_text(event.metrics[more])});
  }
  return grid.size() > 0 ? '\n' + grid.text() : "";
}

std::string command_section(const Report& report) {
  const Period& period = report.period;
  if (period.command_runs == 0) return "";
  const auto seconds = [&](uint64_t ns) {
    return fmt::format("{:.6f}", ns / 1e9 / period.command_runs);
  };
  const Spread spread = report.spread.value_or(Spread{});
  Grid grid("rll");
  grid.add(
      {seconds(period.command.elapsed_ns), "seconds time elapsed", spread_text(spread.elapsed)});
  if (spread.minimum.elapsed_s && spread.median.elapsed_s) {
    grid.add({fixed(*spread.minimum.elapsed_s, 6), "seconds in the fastest run"});
    grid.add({fixed(*spread.median.elapsed_s, 6), "seconds in the median run"});
  }
  grid.add({seconds(period.command.user_ns), "seconds user"});
  grid.add({seconds(period.command.system_ns), "seconds sys"});
  const Figure mhz = report.total.usage.freq_mhz();
  if (spread.freq && mhz) grid.add({fmt::format("{:.0f}", *mhz), "MHz", spread_text(spread.freq)});
  return '\n' + grid.text();
}

}  // namespace corebusy
