#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "model/sources.hpp"

namespace corebusy {

// Where a CPU is. -1 is unknown.
struct Place {
  int cpu = -1;
  int core = -1;
  int die = -1;
  int socket = -1;
  int node = -1;
  std::string type;        // the kind of core, such as "core" or "atom"
  double nominal_mhz = 0;  // as the firmware states it; 0 is unknown
  double max_mhz = 0;
  bool has_own_nominal = false;  // as on hybrid CPUs, whose kinds of core share one TSC
};

struct Pmu {
  std::string name;
  uint32_t type = 0;
};

struct Machine {
  std::string hostname;
  std::string kernel;
  std::string architecture;
  std::string cpu_model;
  std::vector<Pmu> pmus;
  std::string boot_id;
};

// Why something cannot be measured.
struct Note {
  std::string subject;
  std::string reason;
  bool is_warning = false;  // the result is poorer than was asked for, so stderr always gets it
  bool recurs = false;      // it is about one report, and so is said each time; never recorded

  bool operator==(const Note&) const = default;
};

// How sysfs says to show an event's count.
struct EventUnit {
  std::string event;
  double scale = 0;
  std::string name;  // such as "Joules"
};

// What a run measures, and on what. It holds for all of the run's windows.
struct Run {
  Machine machine;
  std::vector<std::string> events;
  std::vector<std::string> sensors;  // their field names
  std::vector<Note> unavailable;
  std::string subject;           // the command, PIDs or cgroup; empty for the whole machine
  std::string cgroup_hierarchy;  // empty if tasks' cgroups are not looked up
  std::string sample_event;      // empty if nothing is sampled
  uint32_t sample_rate = 0;
  bool events_chosen = false;  // by the user
  bool nmis_observed = false;
  bool has_nmi_handlers = false;
  bool has_profiling_cost = false;
  bool has_tasks = false;
  bool has_stacks = false;
  bool marks_cut_stacks = false;  // so that a stack without a label at its root is whole
  bool has_lines = false;         // and inlined functions
  bool has_each_sample = false;
  bool code_lacks_events = false;  // even chosen ones, as in version 1 recordings
  SourceOrder sources;
  std::string sample_on;  // the event whose share Overhead is; empty for time
  uint32_t repeats = 0;   // of the command, if it is run more than once
  bool has_lost_time = false;
  bool throttling_is_estimate = false;
  bool times_sleep = false;  // sleep is timed only with a filter on tasks
  std::vector<EventUnit> event_units;
  uint64_t interval_ns = 0;  // 0 if there is none, or it is unknown
};

}  // namespace corebusy
