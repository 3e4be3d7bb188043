// The members of each recorded type. A member's position is its field number in the file, so only
// ever add at the end. docs/recording-format.md lists the same.
#pragma once

#include <concepts>
#include <tuple>

#include "model/window.hpp"

namespace corebusy {

// One frame of the file.
struct Entry {
  std::optional<Run> run;  // in the first
  std::optional<Window> window;
  bool is_end = false;
};

// Holds the number of a field that only older versions have.
struct Retired {};
inline constexpr Retired retired;

#define RECORDED(Type, ...)                           \
  template <typename T>                               \
  requires std::same_as<std::remove_const_t<T>, Type> \
  auto members(T& x) { return std::tie(__VA_ARGS__); }

// clang-format off
RECORDED(Entry, x.run, x.window, x.is_end)
RECORDED(Run, x.machine, x.events, x.sensors, x.unavailable, x.subject, x.cgroup_hierarchy,
         x.sample_event, x.sample_rate, x.events_chosen, x.nmis_observed, x.has_nmi_handlers,
         x.has_profiling_cost, x.has_tasks, x.has_stacks, x.has_each_sample, x.sources,
         x.sample_on, x.code_lacks_events, x.repeats, x.has_lost_time, x.throttling_is_estimate,
         x.marks_cut_stacks, x.has_lines, x.times_sleep, x.event_units, x.interval_ns)
RECORDED(EventUnit, x.event, x.scale, x.name)
RECORDED(SourceOrder, x.freq, x.cpu, x.estimates)
RECORDED(Machine, x.hostname, x.kernel, x.architecture, x.cpu_model, x.pmus, x.boot_id)
RECORDED(Pmu, x.name, x.type)
RECORDED(Note, x.subject, x.reason, x.is_warning)
RECORDED(Window, x.unix_time_ns, x.elapsed_ns, x.duration_ns, x.ends_interval, x.cpus, x.tasks,
         x.code, x.samples, retired, retired, x.slow_nmis, x.unavailable, x.lost,
         x.self_cpu_ns, x.programs, x.command, x.sample_event, x.sample_rate, x.tables,
         x.renamings, x.culprits)
RECORDED(CpuWindow, x.place, x.partial, x.activity, x.steal_ns, x.steal_span_ns, x.nmi_claimed,
         x.kernel_nmi_count, x.handlers, x.multiplexing, x.side_band, x.sensors, x.tsc_mhz)
RECORDED(Place, x.cpu, x.core, x.die, x.socket, x.node, x.type, x.nominal_mhz, x.max_mhz,
         x.has_own_nominal)
RECORDED(Activity, x.span_ns, x.busy_ns, x.probe_cycles, x.probe_ns, x.nmi_count, x.nmi_ns,
         x.roles[Cycles], x.roles[RefCycles], x.roles[Tsc], x.roles[Aperf], x.roles[Mperf], x.events,
         x.billed_ns, x.delays)
RECORDED(Delays, x.held_ns, x.waiting_ns, x.throttled_ns, x.irq_ns, x.softirq_ns, x.nmi_ns,
         x.steal_ns, x.harmless_irq_ns, x.harmless_softirq_ns, x.sleeping_ns, x.io_wait_ns,
         x.user_ticks_ns, x.system_ticks_ns, x.voluntary_switches, x.involuntary_switches, x.waits)
RECORDED(Culprit, x.cause, x.name, x.cgroup, x.cpu, x.ns, x.sampled_ns, x.is_own, x.quota_us,
         x.period_us)
RECORDED(Count, x.value, x.enabled_ns, x.running_ns)
RECORDED(HandlerWindow, x.name, x.cost, x.handled, x.max_ns, x.histogram)
RECORDED(Cost, x.calls, x.ns)
RECORDED(Bucket, x.index, x.count)
RECORDED(SensorReading, x.sensor, x.value)
RECORDED(TaskWindow, x.task, x.cpu, x.activity)
RECORDED(Task, x.pid, x.tid, x.process_start_ns, x.thread_start_ns, x.comm, x.process_name, x.cgroup)
RECORDED(CodeWindow, x.task, x.cpu, retired, x.samples, x.weight_ns, x.interval_ns, x.unix_time_ns,
         x.activity, x.occurrences, x.stack)
RECORDED(CodeTables, x.mappings, x.functions, x.locations, x.stacks)
RECORDED(CodeTables::Mapping, x.name, x.path, x.build_id, x.kernel, x.generated, x.hint)
RECORDED(CodeTables::Function, x.name, x.linkage_name, x.resolved, x.file)
RECORDED(CodeTables::Location, x.mapping, x.function, x.address, x.line, x.inlined)
RECORDED(CodeTables::Stack, x.locations)
RECORDED(Renaming, x.dso, x.placeholder, x.symbol)
RECORDED(SlowNmi, x.unix_time_ns, x.duration_ns, x.cpu, x.handler, x.task)
RECORDED(Losses, x.samples, x.keys, x.reads, x.mappings, x.skipped, x.throttled)
RECORDED(ProgramCost, x.name, x.cost)
RECORDED(CommandResult, x.elapsed_ns, x.user_ns, x.system_ns)
// clang-format on

#undef RECORDED

}  // namespace corebusy
