#include "cli/field_names.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "model/sensors.hpp"
#include "perf/generic_events.hpp"

namespace corebusy {
namespace {

// Whether the piece's slash ends an event such as "cpu/event=60,umask=1/". Headings such as
// "Calls/s" have a slash too, but a word follows it.
bool closes_event(std::string_view piece) {
  std::string_view rest = piece.substr(piece.find('/') + 1);
  rest.remove_prefix(std::min(rest.find_first_not_of("ukUK"), rest.size()));
  return rest.empty() || rest.starts_with('_') || rest.starts_with('/');
}

// What follows the event's name stays: its modifiers, an order, or the suffix of its rate.
void resolve_alias(std::string& field) {
  const std::string name = lowercase(trim(field));
  const size_t start = name.starts_with('+') ? 1 : 0;
  const size_t end = std::min({name.find(':'), name.find("_per_cpu_sec"), name.size()});
  if (const auto event = generic_event(name.substr(start, end - start)))
    field = name.substr(0, start) + event->name + name.substr(end);
}

}  // namespace

std::vector<std::string> split_field_list(std::string_view list) {
  const std::vector<std::string_view> pieces = split(list, ",");
  const auto slashes = [](std::string_view piece) { return std::ranges::count(piece, '/'); };
  std::vector<std::string> fields;
  for (auto first = pieces.begin(); first != pieces.end();) {
    auto end = first + 1;
    if (slashes(*first) == 1) {
      const auto last = std::find_if(end, pieces.end(), slashes);
      if (last != pieces.end() && closes_event(*last)) end = last + 1;
    }
    fields.push_back(fmt::format("{}", fmt::join(first, end, ",")));
    first = end;
  }
  return fields;
}

bool names_sensor(std::string_view column) {
  return find_sensor(lowercase(column.substr(column.starts_with('+') ? 1 : 0))) != nullptr;
}

void resolve_event_aliases(Options& options) {
  std::ranges::for_each(options.view.columns, resolve_alias);
  if (!options.view.sort.empty()) resolve_alias(options.view.sort);
  for (Threshold& threshold : options.thresholds) resolve_alias(threshold.field);
}

bool sort_means_grouping(std::string_view sort) {
  const std::string lower = lowercase(sort);
  const std::vector<std::string_view> names = split(lower, ",");
  const auto all_among = [&](std::string_view keys) {
    return std::ranges::all_of(names, [known = split(keys, " ")](std::string_view name) {
      return std::ranges::count(known, name) > 0;
    });
  };
  return !names.empty() && all_among("comm dso symbol sym pid tid cpu cgroup") &&
         (names.size() > 1 || !all_among("comm dso symbol"));
}

}  // namespace corebusy
