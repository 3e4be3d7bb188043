// The event counts in the field order of `perf stat -x`.
#include <fmt/format.h>

#include "format/escape.hpp"
#include "format/formats.hpp"

namespace corebusy {
namespace {

std::vector<std::string> row_prefix(const Report& report, const Row& row) {
  const ViewOptions& options = report.options;
  const RowKey& key = row.key;
  const auto name = [&](const std::string& text) {
    return row.label.empty() ? printable_without(text, options.separator) : row.label;
  };
  const std::string cpus = std::to_string(row.cpus);
  switch (options.by.front()) {
    case Key::Cpu:
      return {name(fmt::format("CPU{}", key.cpu))};
    case Key::Core:
      return {name(fmt::format("S{}-D{}-C{}", key.socket, key.die, key.core)), cpus};
    case Key::Socket:
      return {name(fmt::format("S{}", key.socket)), cpus};
    case Key::Node:
      return {name(fmt::format("N{}", key.node)), cpus};
    case Key::Type:
      return {name(key.type), cpus};
    case Key::Process:
    case Key::Thread:
      return {name(key.pid < 0 ? row.comm
                               : fmt::format("{}-{}", row.comm, key.tid < 0 ? key.pid : key.tid))};
    case Key::Comm:
      return {name(row.comm)};
    default:
      return {};
  }
}

std::string event_value(const EventRate& event) {
  if (!event.count) return event.supported ? "<not counted>" : "<not supported>";
  return event.is_clock ? fmt::format("{:.2f}", *event.count / 1e6)
                        : fmt::format("{:.0f}", *event.count);
}

std::string render_separated(const Report& report, const Page& /*page*/) {
  const ViewOptions& options = report.options;
  std::string text;
  for (const Row& row : options.by_chosen ? std::span(report.rows) : std::span(&report.total, 1)) {
    std::vector<std::string> prefix =
        options.by_chosen ? row_prefix(report, row) : std::vector<std::string>{};
    if (options.periodic) {
      prefix.insert(prefix.begin(), report.is_summary
                                        ? "summary"
                                        : fmt::format("{:.9f}", report.period.elapsed_ns / 1e9));
    }
    for (const EventRate& event : report.events_of(row)) {
      std::vector<std::string> fields = prefix;
      fields.insert(fields.end(), {event_value(event), event.is_clock ? "msec" : "",
                                   printable_without(event.name, options.separator)});
      if (options.has(Key::Cgroup)) {
        fields.push_back(row.label.empty() ? printable_without(row.key.cgroup, options.separator)
                                           : row.label);
      }
      fields.push_back(fmt::format("{:.0f}", event.running_ns));
      // perf gives 100 for an event that never opened, and parsers expect a number.
      fields.push_back(fmt::format("{:.2f}", event.running_percent.value_or(100)));
      const Metric metric = event.metrics.empty() ? Metric{} : event.metrics.front();
      fields.push_back(
          event.metrics.empty() ? "" : fmt::format("{:.{}f}", metric.value, metric.decimals));
      fields.push_back(replaced(replaced(metric.unit, "/cpu-sec", "/sec"), "% ", ""));
      text += fmt::format("{}\n", fmt::join(fields, options.separator));
    }
  }
  return text;
}

}  // namespace

constinit const Format separated_format{
    .name = "-x", .shape = Format::Shape::Fixed, .render = render_separated};

}  // namespace corebusy
