#pragma once

#include <span>
#include <string>
#include <vector>

#include "model/usage.hpp"

namespace corebusy {

struct Metric {
  double value = 0;
  int decimals = 0;
  std::string unit;  // one that starts with '%' follows the value without a space
};

struct EventRate {
  std::string name;
  bool is_clock = false;  // the count is then in ns
  bool supported = false;
  Figure count;
  Figure per_cpu_sec;
  Figure running_percent;
  double running_ns = 0;
  std::vector<Metric> metrics;
  std::string unit;  // of the count; empty for a plain one or a clock
  bool has_fraction = false;
};

bool is_clock_event(std::string_view name);
// perf's names for the times of a run, which no counter gives.
bool is_run_time(std::string_view name);

// The event that `name` is shown as a share of, with the same modifiers; empty if none.
std::string ratio_base(std::string_view name);

// A share of misses whose two events are both counted.
struct MissShare {
  std::string_view field;
  std::string_view heading;
  size_t misses;  // these two are indexes of events
  size_t all;
};
std::vector<MissShare> miss_shares(std::span<const std::string> names);

// The rate is over the time that the event was enabled, or for sampled code over its CPU time.
Figure per_cpu_sec(const EventUsage& event, const Usage& usage, bool is_sampled);
std::vector<EventRate> event_rates(std::span<const std::string> names, const Usage& usage,
                                   double duration_ns, bool is_sampled = false);

Figure instructions_per_cycle(std::span<const std::string> names, const Usage& usage);

}  // namespace corebusy
