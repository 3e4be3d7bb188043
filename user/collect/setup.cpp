#include "collect/setup.hpp"

#include <fmt/format.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <bit>

#include "base/clock.hpp"
#include "base/error.hpp"
#include "host/processes.hpp"
#include "host/restrictions.hpp"
#include "model/quantities.hpp"
#include "probes/bpf_calls.hpp"
#include "probes/kernel_types.hpp"

namespace corebusy {
namespace {

// Empty if the BPF programs can read the kernel's structures.
std::string why_no_kernel_types(const Host& host, const Plan& plan) {
  if (!bpf_allows_helper(BPF_FUNC_probe_read_kernel)) {
    return "kernel lockdown (confidentiality) forbids reading kernel memory; boot with "
           "lockdown=integrity";
  }
  if (!plan.btf_path.empty() || host.can_read("/sys/kernel/btf/vmlinux")) return "";
  return "this kernel has no BTF; give a file with --btf";
}

// AMD's TSC moves every 10 ns, some arm64 timers every 40 and Hyper-V's clock every 100. A step
// shows only if it is longer than a read.
uint8_t clock_step_ns() {
  constexpr uint64_t finest = 11;
  constexpr uint64_t coarsest = 101;
  uint64_t step = coarsest;
  bool stood_still = false;
  for (int i = 0; i < 64; i++) {
    const uint64_t before = clock_ns();
    const uint64_t difference = clock_ns() - before;
    stood_still |= difference == 0;
    if (difference > 0) step = std::min(step, difference + 1);
  }
  return stood_still ? std::max(step, finest) : finest;
}

// The kernel updates a running task's account at each tick, or once a second on a CPU without one.
uint64_t runtime_lag_ns(const Host& host) {
  timespec tick{};
  clock_getres(CLOCK_MONOTONIC_COARSE, &tick);
  const std::string tickless = host.text("/sys/devices/system/cpu/nohz_full");
  return tick.tv_nsec + (tickless.empty() || tickless == "(null)" ? 0 : 2 * second_ns);
}

}  // namespace

Setup::Setup(const Host& host, Plan wanted) : plan(std::move(wanted)) {
  choose_cpus(host);
  choose_processes(host);
  require_privileges(host);
  check_open_file_limit();
  choose_lost_time(host);
  choose_identities(host);
  choose_sample_rate(host);
  size_maps(host);

  cb_settings& settings = config.settings;
  config.nmi_detail = run.has_nmi_handlers = plan.nmi_handlers;
  config.has_untraced_interrupts = is_hyper_v();
  run.has_tasks = plan.tasks;
  settings.want_samples = run.has_each_sample = plan.each_sample;
  settings.clock_step_ns = clock_step_ns();
  settings.rows_per_cpu = plan.tasks_per_cpu || plan.sample_rate > 0 || plan.lost_time;
  settings.filter_tasks = plan.filters_tasks();
  settings.select_children = !plan.command.empty();
  if (plan.charges_tasks()) settings.runtime_lag_ns = runtime_lag_ns(host);
  for (const EventSpec& event : plan.events) {
    run.events.push_back(event.name);
    if (event.scale != 1 || !event.unit.empty())
      run.event_units.push_back({event.name, event.scale, event.unit});
  }
  run.interval_ns = plan.interval_ns;
  run.events_chosen = plan.events_chosen;
  run.sensors = plan.sensors;
}

void Setup::choose_cpus(const Host& host) {
  const std::vector<int> possible = possible_cpus(host);
  const std::vector<int> all_online = online_cpus(host);
  config.cpu_slots = possible.back() + 1;
  std::vector<int>& selected = config.selected;
  selected = plan.cpus.empty() ? possible : plan.cpus;
  std::ranges::set_intersection(selected, all_online, std::back_inserter(online));
  if (online.empty() || !std::ranges::includes(possible, selected)) {
    throw usage_error(fmt::format("cannot measure CPU {}; the online CPUs are {}",
                                  cpu_list_text(selected), cpu_list_text(all_online)));
  }
  covers_all_cpus = online.size() == all_online.size();
}

void Setup::choose_processes(const Host& host) {
  if (!plan.pids.empty() && !proc_is_ours(host)) {
    throw Error(
        "-p needs the /proc of our own PID namespace; mount it, as `unshare --mount-proc` does");
  }
  for (const int pid : plan.pids) {
    const auto process = process_of(host, pid);
    if (!process)
      throw Error(fmt::format("no process has PID {}; `ps -e` lists those that run", pid));
    if (*process == pid) continue;
    throw usage_error(fmt::format(
        "{0} is a thread of process {1}; give -t {0} for the thread, or -p {1} for the process",
        pid, *process));
  }
  std::vector<std::string> subjects;
  if (!plan.command.empty()) subjects.push_back(fmt::format("'{}'", plan.command));
  if (!plan.tids.empty()) {
    subjects.push_back(fmt::format("TID {}", fmt::join(plan.tids, ",")));
  } else if (!plan.pids.empty()) {
    subjects.push_back(fmt::format("PID {}", fmt::join(plan.pids, ",")));
  }
  if (!plan.cgroup.empty()) subjects.push_back("cgroup " + plan.cgroup);
  run.subject = fmt::format("{}", fmt::join(subjects, ", "));
}

void Setup::choose_lost_time(const Host& host) {
  if (!plan.lost_time) return;
  // The scan of threads is attached through the kernel's own types, so no file can stand in.
  const std::string reason = host.can_read("/sys/kernel/btf/vmlinux")
                                 ? why_no_kernel_types(host, plan)
                                 : "it takes a kernel with CONFIG_DEBUG_INFO_BTF";
  if (!reason.empty()) throw Error("cannot time the waits for a CPU: " + reason);
  config.settings.times_delays = run.has_lost_time = true;
  run.times_sleep = plan.filters_tasks() || !plan.cgroup.empty();
  config.settings.names_culprits = plan.culprits;
  plan.wants_cgroups |= plan.culprits;
}

void Setup::choose_identities(const Host& host) {
  cb_settings& settings = config.settings;
  const bool samples = plan.sample_rate > 0;
  const bool uses_cgroups = plan.needs_cgroups || plan.wants_cgroups || !plan.cgroup.empty();
  const bool names_processes = plan.needs_pids || plan.needs_threads || samples;
  settings.key_parts =
      (names_processes ? CB_BY_PROCESS | CB_BY_COMM : 0) | (plan.needs_threads ? CB_BY_THREAD : 0) |
      (plan.needs_comms || plan.culprits ? CB_BY_COMM : 0) | (plan.lost_time ? CB_BY_IDLENESS : 0);
  settings.want_stacks = run.has_stacks = plan.stacks;
  run.has_lines = plan.lines;
  settings.cut_at_renames = plan.needs_comms || samples;
  settings.in_pid_namespace = (plan.charges_tasks() || plan.nmi_handlers) && in_pid_namespace(host);
  if (!settings.in_pid_namespace && !plan.charges_tasks() && !uses_cgroups) return;
  const std::string no_types = why_no_kernel_types(host, plan);
  settings.has_kernel_types = no_types.empty();
  if (settings.in_pid_namespace && !no_types.empty()) {
    if (names_processes || !plan.pids.empty()) {
      throw Error("cannot tell PIDs inside a PID namespace: " + no_types +
                  ", or run in the host's namespace");
    }
    run.unavailable.push_back({"pid", no_types});
  }
  if (plan.charges_tasks() && !no_types.empty())
    run.unavailable.push_back({"wake-up time", no_types});
  if (plan.stacks && !no_types.empty())
    run.unavailable.push_back({"user stacks of samples in the kernel", no_types});
  if (uses_cgroups) choose_cgroups(host, no_types);
  if (!settings.has_kernel_types) return;
  const std::string btf_path = plan.lost_time ? "" : plan.btf_path;
  find_kernel_offsets(config, btf_path);
  // The kernel checks such reads against its own types. The helper came with Linux 5.11.
  settings.has_task_pointer = btf_path.empty() && bpf_allows_helper(BPF_FUNC_get_current_task_btf);
  run.throttling_is_estimate = config.throttling_is_estimate;
}

void Setup::choose_cgroups(const Host& host, const std::string& no_types) {
  cb_settings& settings = config.settings;
  hierarchies = find_hierarchies(host);
  if (!plan.cgroup.empty()) {
    settings.filter_cgroups = true;
    const auto keys = chosen_cgroup.emplace(host, hierarchies, plan.cgroup).keys();
    for (size_t i = 0; i < keys.size(); i++) {
      if (keys[i] == 0) hierarchies[i].reset();
    }
  }
  if (!no_types.empty()) {
    if (hierarchies[1] || hierarchies[2]) run.unavailable.push_back({"cgroup v1", no_types});
    run.unavailable.push_back({"removed cgroups", no_types});
    hierarchies[1] = hierarchies[2] = std::nullopt;
  }
  for (size_t i = 0; i < hierarchies.size(); i++) {
    const auto& hierarchy = hierarchies[i];
    settings.use_hierarchy[i] = hierarchy.has_value();
    if (hierarchy)
      run.cgroup_hierarchy += (run.cgroup_hierarchy.empty() ? "" : ", ") + hierarchy->name;
  }
  if (run.cgroup_hierarchy.empty() && (plan.needs_cgroups || settings.filter_cgroups)) {
    throw Error(no_types.empty() ? "no cgroup hierarchy is mounted; mount cgroup2 on /sys/fs/cgroup"
                                 : "cannot follow v1 cgroups: " + no_types);
  }
  if (!run.cgroup_hierarchy.empty() && (plan.needs_cgroups || plan.wants_cgroups))
    settings.key_parts |= CB_BY_CGROUP;
}

void Setup::choose_sample_rate(const Host& host) {
  if (plan.sample_rate == 0) return;
  plan.sample_rate = plan.sample_rate_on(online.size());
  if (const auto limit = sample_rate_limit(host); limit && *limit < plan.sample_rate) {
    run.unavailable.push_back(lowered_rate_note(plan.sample_rate, *limit));
    plan.sample_rate = *limit;
  }
  run.sample_rate = plan.sample_rate;
  config.sampler = plan.sample_on && plan.sample_on->type == PERF_TYPE_TRACEPOINT
                       ? ProbeConfig::Sampler::Tracepoint
                       : ProbeConfig::Sampler::PerfEvent;
  if (plan.sample_on) run.sample_on = plan.sample_on->name;
  config.settings.samples_count_events = plan.sample_on.has_value();
  config.settings.early_ns = 2 * second_ns / plan.sample_rate;  // about the period of one timer
}

// Maps are allocated whole, so they are sized for one drain's worth on this machine.
void Setup::size_maps(const Host& host) {
  if (!plan.charges_tasks()) return;
  const auto rows = [&](uint64_t automatic) {
    return plan.max_keys > 0 ? plan.max_keys : automatic;
  };
  const uint64_t threads = thread_count(host);
  const uint64_t newcomers = std::clamp<uint64_t>(online.size() * 2048, 4096, 65536);
  config.threads = std::max<uint64_t>(plan.max_keys, threads + newcomers);
  // Only a thread in the map has its waits timed. New maps would not know who descends from whom.
  if (plan.lost_time && !plan.filters_tasks()) {
    config.threads = std::max<uint64_t>(config.threads, 2 * threads);
    most_threads = config.threads - (config.threads - threads) / 4;
  }
  if (plan.culprits) config.culprits = rows(newcomers / 2);
  if (plan.filters_tasks())
    config.highest_pid = host.number<uint32_t>("/proc/sys/kernel/pid_max").value_or(1 << 22);
  const bool has_names = (config.settings.key_parts & ~CB_BY_IDLENESS) != 0;
  if (plan.lost_time) config.task_rows = 16 * config.cpu_slots;  // two are in use for each CPU
  if (has_names) {
    config.task_rows = rows(threads + newcomers);
    config.settings.rows_per_notice =
        std::bit_floor(std::max<uint64_t>(config.task_rows / 8 / online.size(), 1));
    drain_every_ns = second_ns;
  }
  if (has_names || config.follows_cgroups())
    config.notice_bytes =
        std::bit_ceil(std::clamp<uint64_t>(online.size() << 16, 1 << 18, 1 << 22));
  if (plan.sample_rate == 0) return;
  // With room for every sample to start a row, none can overflow.
  const uint64_t per_second = online.size() * plan.sample_rate * 5 / 4 + 1;
  const uint64_t capacity = std::clamp<uint64_t>(per_second, 1024, 65536);
  config.sample_rows = rows(capacity);
  // Without all CPUs, mappings come from /proc, which goes stale.
  drain_every_ns = std::clamp(second_ns * capacity / per_second, second_ns / 100,
                              covers_all_cpus ? second_ns : second_ns / 10);
  sample_ring_bytes = std::bit_ceil(std::clamp<uint64_t>(plan.sample_rate * 128, 1 << 16, 1 << 22));
  if (!plan.stacks) return;
  // A stack takes a few KB. Large machines get less for each CPU, but room for the longest stack.
  const uint64_t share = std::clamp<uint64_t>((128 << 20) / online.size(), 1 << 19, 1 << 23);
  sample_ring_bytes =
      std::min(std::max<uint64_t>(sample_ring_bytes * 16, 1 << 21), std::bit_floor(share));
}

void Setup::check_open_file_limit() const {
  const size_t for_bpf = plan.lost_time ? 128 : 96;
  const size_t for_symbols = plan.sample_rate > 0 ? 5 * online.size() + 64 : 0;
  const size_t per_cpu = own_counters + plan.events.size() + plan.sensors.size();
  const size_t needed = for_bpf + for_symbols + per_cpu * online.size();
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) == 0 && limit.rlim_cur < needed) {
    throw Error(fmt::format(
        "this needs up to {} open files, and the limit is {}; raise it with `ulimit -n {}`", needed,
        limit.rlim_cur, needed));
  }
}

}  // namespace corebusy
