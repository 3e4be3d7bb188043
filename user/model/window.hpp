#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/activity.hpp"
#include "model/profile.hpp"
#include "model/run.hpp"

namespace corebusy {

struct Cost {
  uint64_t calls = 0;
  uint64_t ns = 0;
};

struct HandlerWindow {
  std::string name;
  Cost cost;
  uint64_t handled = 0;
  uint64_t max_ns = 0;
  std::vector<Bucket> histogram;
};

struct SlowNmi {
  uint64_t unix_time_ns = 0;
  uint64_t duration_ns = 0;
  int cpu = -1;
  std::string handler;
  Task task;
};

struct SensorReading {
  uint32_t sensor = 0;  // an index into Run::sensors
  double value = 0;
};

struct CpuWindow {
  Place place;
  bool partial = false;  // offline or suspended for some of the window, so nothing is known
  Activity activity;
  uint64_t steal_ns = 0;
  uint64_t steal_span_ns = 0;  // the time that steal_ns covers
  uint64_t nmi_claimed = 0;
  std::optional<uint64_t> kernel_nmi_count;
  std::vector<HandlerWindow> handlers;
  Cost multiplexing;
  Cost side_band;
  std::vector<SensorReading> sensors;
  double tsc_mhz = 0;  // over the run so far; if 0, it follows from this window's counts
};

struct TaskWindow {
  Task task;
  int cpu = -1;  // -1 if it was not kept apart
  Activity activity;
};

struct Losses {
  uint64_t samples = 0;  // single samples or stacks that did not fit the ring
  uint64_t keys = 0;     // charges that went to the overflow row
  uint64_t reads = 0;    // counter reads and hook runs that failed
  uint64_t mappings = 0;
  uint64_t skipped = 0;    // samples that fell due while the kernel kept BPF programs from running
  uint64_t throttled = 0;  // samples that the kernel's rate limit suppressed

  Losses& operator+=(const Losses& more) {
    for (const auto count : {&Losses::samples, &Losses::keys, &Losses::reads, &Losses::mappings,
                             &Losses::skipped, &Losses::throttled})
      this->*count += more.*count;
    return *this;
  }
};

struct ProgramCost {
  std::string name;
  Cost cost;
};

struct CommandResult {
  uint64_t elapsed_ns = 0;
  uint64_t user_ns = 0;
  uint64_t system_ns = 0;
};

// All that happened between two edges.
struct Window {
  uint64_t unix_time_ns = 0;  // of its end
  uint64_t elapsed_ns = 0;    // from the start of the run to its end
  uint64_t duration_ns = 0;
  bool ends_interval = false;  // maps are also drained within long intervals
  std::vector<CpuWindow> cpus;
  std::vector<TaskWindow> tasks;  // in the order in which they last ran
  std::vector<CodeWindow> code;
  std::vector<CodeWindow> samples;
  CodeTables tables;
  std::vector<Renaming> renamings;
  std::vector<SlowNmi> slow_nmis;
  std::vector<Note> unavailable;
  Losses lost;
  uint64_t self_cpu_ns = 0;
  std::vector<ProgramCost> programs;
  std::optional<CommandResult> command;
  // Set only where the sampler differs from the Run's. The event is such as "cpu-clock" or
  // "cycles+cpu-clock".
  std::string sample_event;
  uint32_t sample_rate = 0;
  std::vector<Culprit> culprits;
};

}  // namespace corebusy
