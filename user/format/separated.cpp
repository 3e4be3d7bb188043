// The event counts in the field order of `perf stat -x`.
#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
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
  return fixed(event.is_clock ? *event.count / 1e6 : *event.count,
               event.is_clock || event.has_fraction ? 2 : 0);
}

// The spread between runs is known only for the total. As in perf, it is zero for an event that
// counted nothing.
std::string spread_field(const Report& report, const Row& row, size_t event, bool has_counts) {
  if (!has_counts) return "0.00%";
  const Figure percent =
      report.spread && &row == &report.total ? report.spread->events[event] : Figure();
  return percent ? fmt::format("{:.2f}%", *percent) : "";
}

std::string line_of(const Report& report, const Row& row, const EventRate& event, size_t index) {
  const ViewOptions& options = report.options;
  const PerfFields& wanted = options.perf_fields;
  const auto text = [&](const std::string& raw) {
    return printable_without(raw, options.separator);
  };
  std::vector<std::string> fields;
  if (report.is_summary) {
    fields.push_back(fmt::format("{:>16}", "summary"));
  } else if (options.periodic) {
    fields.push_back(fmt::format("{:16.9f}", report.period.elapsed_ns / 1e9));
  }
  // Padding must not pass for separators.
  if (!fields.empty() && options.separator.starts_with(' ')) fields[0] = trim(fields[0]);
  if (options.by_chosen) std::ranges::move(row_prefix(report, row), std::back_inserter(fields));
  fields.insert(fields.end(),
                {event_value(event), event.is_clock ? "msec" : text(event.unit),
                 text(index < wanted.event_names.size() ? wanted.event_names[index] : event.name)});
  if (options.has(Key::Cgroup)) {
    fields.push_back(row.label.empty() ? text(row.key.cgroup) : row.label);
  } else if (!wanted.cgroup.empty()) {
    fields.push_back(text(wanted.cgroup));
  }
  if (wanted.has_spread || report.run.repeats > 1)
    fields.push_back(spread_field(report, row, index, event.count.value_or(0) > 0));
  fields.push_back(fmt::format("{:.0f}", event.running_ns));
  // perf gives 100 for an event that never opened, and parsers expect a number.
  fields.push_back(fmt::format("{:.2f}", event.running_percent.value_or(100)));
  const Metric metric = event.metrics.empty() ? Metric{} : event.metrics.front();
  fields.push_back(event.metrics.empty() ? "" : fixed(metric.value, metric.decimals));
  const std::string unit = replaced(replaced(metric.unit, "/cpu-sec", "/sec"), "% ", "");
  fields.push_back(event.unit.empty() ? unit : text(unit));
  return fmt::format("{}\n", fmt::join(fields, options.separator));
}

std::string render_separated(const Report& report, const Page& /*page*/) {
  const ViewOptions& options = report.options;
  const std::vector<EventRate> totals = report.events_of(report.total);
  // perf lists CPUs and threads under each event, and the events under any other row.
  const bool event_by_event = options.has(Key::Cpu) || options.has(Key::Thread);
  std::vector<std::string> parts(event_by_event ? totals.size() : 1);
  for (const Row& row : options.by_chosen ? std::span(report.rows) : std::span(&report.total, 1)) {
    const std::vector<EventRate> events = report.events_of(row);
    for (size_t i = 0; i < events.size(); i++) {
      // A package's event is on one of its CPUs, and a time of the run on the first.
      const bool is_elsewhere = is_run_time(events[i].name)
                                    ? &row != report.rows.data()
                                    : !events[i].supported && totals[i].supported;
      if (options.by_chosen && options.has(Key::Cpu) && is_elsewhere && !row.usage.partial)
        continue;
      parts[event_by_event ? i : 0] += line_of(report, row, events[i], i);
    }
  }
  return fmt::format("{}", fmt::join(parts, ""));
}

}  // namespace

constinit const Format separated_format{
    .name = "-x", .shape = Format::Shape::Fixed, .render = render_separated};

}  // namespace corebusy
