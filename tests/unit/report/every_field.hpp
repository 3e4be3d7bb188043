// A value of its own in each field that is recorded. Never change one: fixtures hold them.
#pragma once

#include "recording/schema.hpp"
#include "tests/fixtures/fed_in.hpp"

namespace corebusy {

// These two have the fields of version 1, as they are after migration.
inline Run run_with_every_field() {
  return {.machine = {.hostname = "host",
                      .kernel = "6.1",
                      .architecture = "x86_64",
                      .cpu_model = "model",
                      .pmus = {{.name = "cpu", .type = 4}}},
          .events = {"cycles", "instructions"},
          .sensors = {"smi_count", "pkg_watts"},
          .unavailable = {{.subject = "probe", .reason = "not needed", .is_warning = true}},
          .subject = "command",
          .cgroup_hierarchy = "v2",
          .sample_event = "cpu-clock",
          .sample_rate = 999,
          .events_chosen = true,
          .nmis_observed = true,
          .has_nmi_handlers = true,
          .has_profiling_cost = true,
          .has_tasks = true,
          .has_stacks = true,
          .has_each_sample = true,
          .code_lacks_events = true};
}

inline Window window_with_every_field() {
  Activity activity{.span_ns = 1000,
                    .busy_ns = 500,
                    .probe_cycles = 1501,
                    .probe_ns = 499,
                    .nmi_count = 3,
                    .nmi_ns = 90,
                    .events = {{.value = 1400, .enabled_ns = 1000, .running_ns = 900}, {}}};
  for (uint64_t value = 600; const Role role : {Cycles, RefCycles, Tsc, Aperf, Mperf}) {
    activity.roles[role] = {.value = value++, .enabled_ns = 1000, .running_ns = 800};
  }
  const Task task{.pid = 10,
                  .tid = 11,
                  .process_start_ns = 12,
                  .thread_start_ns = 13,
                  .comm = "thread",
                  .process_name = "process",
                  .cgroup = "/cgroup"};
  const CpuWindow cpu{.place = {.cpu = 0,
                                .core = 1,
                                .die = 2,
                                .socket = 3,
                                .node = 4,
                                .type = "atom",
                                .nominal_mhz = 2000.5,
                                .max_mhz = 4000.5},
                      .activity = activity,
                      .steal_ns = 20,
                      .steal_span_ns = 21,
                      .nmi_claimed = 2,
                      .kernel_nmi_count = 0,
                      .handlers = {{.name = "handler",
                                    .cost = {.calls = 3, .ns = 90},
                                    .handled = 2,
                                    .max_ns = 40,
                                    .histogram = {{.index = 23, .count = 3}}}},
                      .multiplexing = {.calls = 22, .ns = 23},
                      .side_band = {.calls = 24, .ns = 25},
                      .sensors = {{.sensor = 1, .value = 2.5}}};
  CodeTables tables = tables_of({{.dso = "app", .symbol = "main", .resolved = true},
                                 {.dso = "[kernel]", .kernel = true},
                                 {.dso = "[jit]", .symbol = "0x10", .generated = true}});
  tables.stacks = {{{1, 0}}, {{2}}};
  return {
      .unix_time_ns = 1'700'000'000'000'000'000,
      .elapsed_ns = 2000,
      .duration_ns = 1000,
      .ends_interval = true,
      .cpus = {cpu, {.place = {.cpu = 1}, .partial = true}},
      .tasks = {{.task = task, .cpu = 0, .activity = activity}},
      .code = {{.task = task,
                .cpu = 1,
                .stack = 0,
                .samples = 30,
                .weight_ns = 31,
                .interval_ns = 32,
                .activity = activity}},
      .samples = {{.task = task, .stack = 1, .samples = 1, .unix_time_ns = 33}},
      .tables = tables,
      .renamings = {{.dso = "[jit]", .placeholder = "0x10", .symbol = "loop"}},
      .slow_nmis =
          {{.unix_time_ns = 40, .duration_ns = 41, .cpu = 0, .handler = "handler", .task = task}},
      .unavailable = {{.subject = "nmi", .reason = "gone"}},
      .lost = {.samples = 50, .keys = 51, .reads = 52, .mappings = 53},
      .self_cpu_ns = 54,
      .programs = {{.name = "program", .cost = {.calls = 55, .ns = 56}}},
      .command = CommandResult{.elapsed_ns = 60, .user_ns = 61, .system_ns = 62}};
}

inline Entry entry_with_every_field_of_version_2() {
  Run run = run_with_every_field();
  run.machine.boot_id = "boot";
  run.sources = {.freq = {FromAperf, FromProbe}, .cpu = {FromSched}, .estimates = FromCyclesTime};
  run.sample_on = "page-faults";
  Window window = window_with_every_field();
  window.cpus[0].place.has_own_nominal = true;
  window.cpus[0].tsc_mhz = 2100.5;
  window.tasks[0].activity.billed_ns = 70;
  window.code[0].occurrences = 71;
  window.lost.skipped = 72;
  window.lost.throttled = 73;
  window.sample_event = "cycles";
  window.sample_rate = 74;
  window.tables.mappings[0].path = "/bin/app";
  window.tables.mappings[0].build_id = "0123abcd";
  window.tables.mappings[2].hint = "give a switch";
  window.tables.functions[0].linkage_name = "_Z4mainv";
  window.tables.locations[0].address = 75;
  window.tables.locations[1].function = 2;
  return {run, window, true};
}

}  // namespace corebusy
