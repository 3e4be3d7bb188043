#include "report/event_values.hpp"

#include <algorithm>
#include <cmath>

#include "report/report.hpp"

namespace corebusy {

const EventUnit* unit_of(const Run& run, std::string_view event) {
  const auto found = std::ranges::find(run.event_units, event, &EventUnit::event);
  return found != run.event_units.end() ? &*found : nullptr;
}

Figure in_unit(Figure counted, const EventUnit* unit) {
  return unit != nullptr ? ratio(counted, 1, unit->scale) : counted;
}

Figure run_time_ns(std::string_view name, const Row& row) {
  const CommandResult* command = row.context.command.get();
  // After --delay, the command has run for longer than it was measured.
  if (name == "duration_time" && command != nullptr)
    return std::min<double>(command->elapsed_ns, row.context.duration_ns);
  if (name == "duration_time") return row.context.duration_ns;
  if (command == nullptr) return std::nullopt;
  return name == "user_time" ? command->user_ns : command->system_ns;
}

std::vector<EventRate> Report::events_of(const Row& row) const {
  const double duration_ns = row.context.duration_ns;
  std::vector<EventRate> events =
      event_rates(event_names, row.usage, duration_ns, kind == CodeRows);
  for (EventRate& event : events) {
    if (is_run_time(event.name)) {
      const Figure ns = run_time_ns(event.name, row);
      event = {.name = event.name,
               .supported = true,
               .count = ns,
               .running_percent = 100,
               .running_ns = ns.value_or(0),
               .unit = "ns"};
    } else if (const EventUnit* unit = unit_of(run, event.name)) {
      event.count = in_unit(event.count, unit);
      event.per_cpu_sec = in_unit(event.per_cpu_sec, unit);
      event.unit = unit->name;
      event.has_fraction = unit->scale != std::floor(unit->scale);
      event.metrics.clear();
      if (const Figure rate = ratio(event.count, duration_ns, 1e9))
        event.metrics.push_back({*rate, 3, unit->name + "/sec"});
    }
  }
  return events;
}

}  // namespace corebusy
