#include "probes/hook_list.hpp"

#include "bpf/nmi_layout.h"
#include "bpf/sample_layout.h"

namespace corebusy {
namespace {

using HookGroups = std::vector<std::vector<HookSpec>>;

// On x86 the timer and IPIs fire no irq_handler_entry. An IPI that only reschedules does no work
// before idle ends, and a softirq follows a hard interrupt, so neither needs a hook.
void add_idle_hooks(HookGroups& groups, const ProbeConfig& config) {
  HookSpec entry{"on_irq_entry",
                 {"local_timer_entry", "irq_handler_entry", "call_function_single_entry",
                  "call_function_entry"},
                 true};
  HookSpec exit{
      "on_irq_exit",
      {"local_timer_exit", "irq_handler_exit", "call_function_single_exit", "call_function_exit"},
      true};
  if (config.has_untraced_interrupts) {
    entry.tracepoints[0] = "hrtimer_expire_entry";
    exit.tracepoints[0] = "hrtimer_expire_exit";
  }
  if (config.has_untraced_interrupts || config.settings.idle_polls) {
    entry.tracepoints.push_back("softirq_entry");
    exit.tracepoints.push_back("softirq_exit");
  }
  groups.push_back({entry});
  groups.push_back({{"on_cpu_idle", {"cpu_idle"}}});
  if (config.settings.idle_polls) groups.push_back({exit});
}

void add_task_hooks(HookGroups& groups, const ProbeConfig& config) {
  const cb_settings& settings = config.settings;
  // The hook that frees an entry comes first, so that none is left behind.
  groups.push_back({{"on_task_free", {"sched_process_free"}}, {"on_new_task", {"task_newtask"}}});
  groups.push_back({{"on_task_exit", {"sched_process_exit"}}});
  if (settings.select_children || settings.cut_at_renames)
    groups.push_back({{"on_rename", {"task_rename"}}});
  if (settings.fault_counters != 0)
    groups.push_back({{"on_fault", {"page_fault_user", "page_fault_kernel"}}});
  if (!config.follows_cgroups()) return;
  groups.push_back({{"on_cgroup_move", {"cgroup_attach_task"}}});
  if (!settings.has_kernel_types && !settings.filter_cgroups) return;
  groups.push_back({{"on_cgroup_named", {"cgroup_mkdir", "cgroup_rename"}}});
  groups.push_back({{"on_cgroup_rmdir", {"cgroup_rmdir"}}});
}

// The hooks on exits come first, so that no entry is left open.
void add_delay_hooks(HookGroups& groups) {
  groups.push_back({{.name = "scan_thread", .type = BPF_PROG_TYPE_TRACING}});
  groups.push_back({{"on_wake_up", {"sched_wakeup", "sched_wakeup_new"}}});
  groups.push_back({{"end_softirq", {"softirq_exit"}}, {"time_softirq", {"softirq_entry"}}});
  groups.push_back({{"end_irq",
                     {"irq_handler_exit", "local_timer_exit", "call_function_exit",
                      "call_function_single_exit", "irq_work_exit", "thermal_apic_exit"},
                     true},
                    {"time_device", {"irq_handler_entry"}},
                    {"time_vector",
                     {"local_timer_entry", "call_function_entry", "call_function_single_entry",
                      "irq_work_entry", "thermal_apic_entry"},
                     true}});
}

}  // namespace

std::string_view edge_hook(const ProbeConfig& config) {
  if (!config.charges_tasks()) return "edge";
  return config.settings.times_delays ? "on_timed_switch" : "on_switch";
}

std::vector<std::vector<HookSpec>> hooks_for(const ProbeConfig& config) {
  using enum ProbeConfig::Sampler;
  HookGroups groups;
  if (config.settings.has_probe) groups.push_back({{"clock_probe", {"hrtimer_expire_entry"}}});
  if (config.sampler == PerfEvent)
    groups.push_back({{.name = "on_sample", .type = BPF_PROG_TYPE_PERF_EVENT}});
  if (config.sampler == Tracepoint)
    groups.push_back({{.name = "on_tracepoint", .type = BPF_PROG_TYPE_TRACEPOINT}});
  groups.push_back(
      {config.charges_tasks() ? HookSpec{edge_hook(config), {"sched_switch"}} : HookSpec{"edge"}});
  if (config.settings.times_delays) add_delay_hooks(groups);
  if (config.charges_tasks()) add_task_hooks(groups, config);
  if (config.settings.has_idle_clock) add_idle_hooks(groups, config);
  // These tell the idle task's work from its sleep, and a filter leaves that task out.
  const bool is_filtered = config.settings.filter_tasks || config.settings.filter_cgroups;
  if (config.sampler != None && !config.settings.samples_count_events && !is_filtered) {
    groups.push_back({{"on_soft_exit", {"softirq_exit"}}, {"on_soft_entry", {"softirq_entry"}}});
  }
#ifdef __x86_64__
  groups.push_back({{config.nmi_detail ? "on_nmi_handler" : "on_nmi", {"nmi_handler"}, true}});
#endif
  return groups;
}

std::vector<MapSpec> maps_for(const ProbeConfig& config) {
  const auto array = [](size_t value_size, uint32_t entries, uint32_t flags = BPF_F_MMAPABLE) {
    return MapShape{BPF_MAP_TYPE_ARRAY, 4, value_size, entries, flags};
  };
  const auto events = [](uint32_t entries) {
    return MapShape{BPF_MAP_TYPE_PERF_EVENT_ARRAY, 4, 4, entries};
  };
  const cb_settings& settings = config.settings;
  const uint32_t cpus = config.cpu_slots;
  const bool samples = config.sampler != ProbeConfig::Sampler::None;
  const MapShape task_rows{BPF_MAP_TYPE_HASH, config.task_key_size(), config.task_row_size(),
                           config.task_rows};
  const MapShape sample_rows{BPF_MAP_TYPE_HASH, sizeof(cb_sample_key),
                             config.size_of<cb_sample_row>(), config.sample_rows};
  const MapShape culprits{BPF_MAP_TYPE_HASH, sizeof(cb_culprit_key), sizeof(cb_culprit),
                          config.culprits};
  const size_t thread_size =
      settings.times_delays ? sizeof(cb_thread) : offsetof(cb_thread, absence);
  std::vector<MapSpec> maps{
      {"settings", array(sizeof(cb_settings), 1, BPF_F_RDONLY_PROG)},
      {"globals", array(sizeof(cb_globals), 1)},
      {"cpus", array(sizeof(cb_cpu), cpus)},
      {"counters", events(cpus * CB_MAX_COUNTERS)},
      {"notices", {BPF_MAP_TYPE_RINGBUF, 0, 0, config.notice_bytes}},
      {"nmi_banks", array(sizeof(cb_nmi_bank), config.nmi_detail ? 2 * cpus : 0)},
      {"task_cpus", array(sizeof(cb_task_cpu), config.charges_tasks() ? cpus : 0)},
      {"threads", {BPF_MAP_TYPE_HASH, 8, thread_size, config.threads}},
      {"delay_cpus", array(sizeof(cb_delay_cpu), settings.times_delays ? cpus : 0, 0)},
      {"culprits_0", culprits},
      {"culprits_1", culprits},
      {"family", array(8, settings.filter_tasks ? config.highest_pid / CB_PIDS_PER_WORD + 1 : 0)},
      {"task_rows_0", task_rows},
      {"task_rows_1", task_rows},
      {"sampler_cpus", array(sizeof(cb_sampler_cpu), samples ? cpus : 0)},
      {"sample_rows_0", sample_rows},
      {"sample_rows_1", sample_rows},
      {"sample_rings", events(settings.want_stacks || settings.want_samples ? cpus : 0)},
      {"announced_pids", array(4, samples ? CB_ANNOUNCED_PIDS : 0, 0)},
  };
  std::erase_if(maps, [](const MapSpec& map) { return map.shape.entries == 0; });
  return maps;
}

}  // namespace corebusy
