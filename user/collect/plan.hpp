#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <string>
#include <vector>

#include "model/activity.hpp"
#include "perf/event_spec.hpp"

namespace corebusy {

// What to measure. Whatever is not asked for here costs nothing.
struct Plan {
  std::vector<int> cpus;  // empty means all, also those that come online later
  std::vector<EventSpec> events;
  bool events_chosen = false;
  std::array<std::optional<EventSpec>, role_names.size()> roles;  // where not the usual event
  uint32_t source = 0;        // of Freq, if only this one will do
  bool every_source = false;  // and not only those that the figures need
  bool cpu_load = true;       // of whole CPUs, and not only of the chosen tasks
  std::vector<std::string> sensors;
  bool topology = true;
  uint64_t interval_ns = 0;
  bool reports_are_brief = false;  // too brief to show steal time, unless one is held up

  bool nmi_handlers = false;
  bool kernel_nmi_counts = false;
  bool profiling_cost = false;
  bool self_cost = false;

  bool tasks = false;
  bool tasks_per_cpu = false;
  bool needs_pids = false;
  bool needs_threads = false;
  bool needs_comms = false;  // so that each name gets the time spent under it
  bool needs_cgroups = false;
  bool wants_cgroups = false;  // if the machine allows

  bool lost_time = false;  // if the machine allows
  bool needs_lost_time = false;
  bool culprits = false;

  // Filters
  std::vector<int> pids;
  std::vector<int> tids;  // if only these threads of the processes will be shown
  std::string cgroup;
  std::string command;  // not empty if only our children count

  uint32_t sample_rate = 0;
  bool rate_chosen = false;
  std::optional<EventSpec> sample_on;  // instead of time
  bool stacks = false;
  bool lines = false;  // and inlined functions
  bool each_sample = false;

  uint32_t max_keys = 0;  // 0 sizes the maps for the machine
  std::string btf_path;

  // One thread unwinds all stacks, in about 11 us each, so many CPUs must sample more slowly.
  [[nodiscard]] uint32_t sample_rate_on(size_t cpu_count) const {
    constexpr size_t most_stacks_per_second = 32'000;
    if (!stacks || rate_chosen) return sample_rate;
    return std::min<size_t>(sample_rate, most_stacks_per_second / cpu_count);
  }
  // Samples are weighed against the tasks' exact times.
  [[nodiscard]] bool charges_tasks() const { return tasks || sample_rate > 0 || lost_time; }
  [[nodiscard]] bool filters_tasks() const { return !pids.empty() || !command.empty(); }
};

}  // namespace corebusy
