#include "cli/joined_runs.hpp"

#include <algorithm>

#include "model/topics.hpp"
#include "recording/schema.hpp"

namespace corebusy {
namespace {

size_t index_of(const std::vector<std::string>& names, const std::string& name) {
  return std::ranges::find(names, name) - names.begin();
}

void add_note(Run& run, const Note& note) {
  if (find_note(run.unavailable, note.subject) == nullptr) run.unavailable.push_back(note);
}

void keep_common(std::vector<std::string>& names, const std::vector<std::string>& others,
                 Run& run) {
  const auto is_partial = [&](const std::string& name) {
    if (index_of(names, name) < names.size() && index_of(others, name) < others.size())
      return false;
    add_note(run, {name, "recorded for only part of this time; narrow it with --from and --to"});
    return true;
  };
  std::ranges::for_each(others, is_partial);
  std::vector<std::string> common;
  std::ranges::remove_copy_if(names, std::back_inserter(common), is_partial);
  names = std::move(common);
}

// Most flags of a Run say that something was measured, which must hold for all of the time.
// code_lacks_events and throttling_is_estimate are caveats, which hold if either run has them.
void keep_common_flags(Run& joined, const Run& later) {
  const auto join = []<typename T>(T& own, const T& other) {
    if constexpr (std::same_as<T, bool>) own = own && other;
  };
  const bool code_lacks_events = joined.code_lacks_events || later.code_lacks_events;
  const bool is_estimate = joined.throttling_is_estimate || later.throttling_is_estimate;
  std::apply(
      [&](auto&... own) {
        std::apply([&](const auto&... other) { (join(own, other), ...); }, members(later));
      },
      members(joined));
  joined.code_lacks_events = code_lacks_events;
  joined.throttling_is_estimate = is_estimate;
}

void add_missing(std::vector<uint32_t>& sources, const std::vector<uint32_t>& more) {
  for (const uint32_t source : more) {
    if (std::ranges::count(sources, source) == 0) sources.push_back(source);
  }
}

void fit_events(Activity& activity, const std::vector<size_t>& places) {
  if (activity.events.empty()) return;
  std::vector<Count> events;
  events.reserve(places.size());
  for (const size_t place : places)
    events.push_back(place < activity.events.size() ? activity.events[place] : Count{});
  activity.events = std::move(events);
}

}  // namespace

bool join_run(Run& joined, const Run& later) {
  if (joined.subject != later.subject || joined.sample_on != later.sample_on) return false;
  keep_common_flags(joined, later);
  keep_common(joined.events, later.events, joined);
  keep_common(joined.sensors, later.sensors, joined);
  for (const Note& note : later.unavailable) add_note(joined, note);
  if (later.cgroup_hierarchy.empty()) joined.cgroup_hierarchy.clear();
  add_missing(joined.sources.freq, later.sources.freq);
  add_missing(joined.sources.cpu, later.sources.cpu);
  joined.sources.estimates |= later.sources.estimates;
  const bool is_same_boot = joined.machine.boot_id == later.machine.boot_id;
  joined.machine = later.machine;
  if (!is_same_boot) joined.machine.boot_id.clear();
  return true;
}

void fit_window(Window& window, const Run& own, const Run& joined) {
  if (window.sample_event.empty()) window.sample_event = own.sample_event;
  if (window.sample_rate == 0) window.sample_rate = own.sample_rate;
  for (CpuWindow& cpu : window.cpus) {
    for (SensorReading& reading : cpu.sensors) {
      const bool is_named = reading.sensor < own.sensors.size();
      reading.sensor =
          is_named ? index_of(joined.sensors, own.sensors[reading.sensor]) : joined.sensors.size();
    }
    std::erase_if(cpu.sensors, [&](const SensorReading& reading) {
      return reading.sensor == joined.sensors.size();
    });
  }
  if (own.events == joined.events) return;
  std::vector<size_t> places;
  places.reserve(joined.events.size());
  for (const std::string& name : joined.events) places.push_back(index_of(own.events, name));
  const auto fit = [&](auto& rows) {
    for (auto& row : rows) fit_events(row.activity, places);
  };
  fit(window.cpus);
  fit(window.tasks);
  fit(window.code);
  fit(window.samples);
}

}  // namespace corebusy
