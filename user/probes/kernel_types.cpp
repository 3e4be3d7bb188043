#include "probes/kernel_types.hpp"

#include <bpf/btf.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/error.hpp"
#include "base/fd.hpp"
#include "base/owned.hpp"
#include "probes/type_reader.hpp"

namespace corebusy {
namespace {

using Member = TypeReader::Member;

void find_pid_offsets(TypeReader& types, uint32_t task, cb_offsets& offsets) {
  const Member pid = types.member(task, "thread_pid");
  const Member numbers = types.member(pid.type, "numbers");
  offsets.task_pid = pid.offset;
  offsets.pid_level = types.member(pid.type, "level").offset;
  offsets.pid_numbers = numbers.offset;
  offsets.upid_size = types.size_of(numbers.type);
  offsets.upid_number = types.member(numbers.type, "nr").offset;
  offsets.upid_namespace = types.member(numbers.type, "ns").offset;
}

void find_cgroup_offsets(TypeReader& types, uint32_t task, cb_settings& settings) {
  cb_offsets& offsets = settings.offsets;
  const Member set = types.member(task, "cgroups");
  const Member cgroup = types.member(set.type, "dfl_cgrp");
  const Member state = types.member(cgroup.type, "self");
  const Member node = types.member(cgroup.type, "kn");
  const Member root = types.member(cgroup.type, "root");
  if (state.offset != 0) throw Error("this kernel lays out its cgroups in an unknown way");
  offsets.task_css_set = set.offset;
  offsets.css_set_entries[0] = cgroup.offset;
  for (const int hierarchy : {1, 2}) {
    if (!settings.use_hierarchy[hierarchy]) continue;
    const char* controller = hierarchy == 1 ? "cpu_cgrp_id" : "cpuacct_cgrp_id";
    offsets.css_set_entries[hierarchy] = types.member(set.type, "subsys").offset +
                                         8 * types.enumerator("cgroup_subsys_id", controller);
  }
  offsets.css_cgroup = types.member(state.type, "cgroup").offset;
  offsets.cgroup_parent = types.member(state.type, "parent").offset;
  offsets.cgroup_level = types.member(cgroup.type, "level").offset;
  offsets.cgroup_node = node.offset;
  offsets.cgroup_root = root.offset;
  offsets.root_number = types.member(root.type, "hierarchy_id").offset;
  offsets.node_id = types.member(node.type, "id").offset;
  offsets.node_name = types.member(node.type, "name").offset;
}

void find_stack_offsets(TypeReader& types, uint32_t task, cb_offsets& offsets) {
  const Member memory = types.member(task, "mm");
  const Member thread = types.member(task, "thread");
  offsets.task_stack = types.member(task, "stack").offset;
  offsets.task_memory = memory.offset;
  offsets.memory_stack_start = types.member(memory.type, "start_stack").offset;
  offsets.registers_size = types.size_of(types.find(BTF_KIND_STRUCT, "pt_regs"));
#ifdef __x86_64__
  offsets.task_thread_pointer = thread.offset + types.member(thread.type, "fsbase").offset;
#else
  const Member user = types.member(thread.type, "uw");
  offsets.task_thread_pointer =
      thread.offset + user.offset + types.member(user.type, "tp_value").offset;
#endif
}

// The first of the names that the type has. Kernels have renamed these over the years.
Member first_member(TypeReader& types, uint32_t type, std::initializer_list<std::string> names) {
  for (const std::string& name : names) {
    if (const auto found = types.find_member(type, name)) return *found;
  }
  return types.member(type, *names.begin());
}

// Since Linux 6.6 throttling is timed on the plain clock. Before, it was timed on one that leaves
// out interrupts or, from about 5.18, runs slower with the CPU.
void find_quota_offsets(TypeReader& types, uint32_t entity, ProbeConfig& config) {
  cb_scheduler_offsets& offsets = config.settings.scheduler;
  const auto queue = types.find_member(entity, "cfs_rq");
  if (!queue) return;
  const Member runqueue = types.member(queue->type, "rq");
  config.settings.bills_no_steal =
      types.find_member(runqueue.type, "prev_steal_time_rq").has_value();
  if (!types.find_member(queue->type, "throttle_count")) return;
  const Member group = types.member(queue->type, "tg");
  const Member quota = types.member(group.type, "cfs_bandwidth");
  const Member state = types.member(group.type, "css");
  const auto in_queue = [&](const std::string& name) {
    return types.member(queue->type, name).offset;
  };
  const bool is_plain = types.find_member(queue->type, "throttled_clock_self").has_value();
  const bool is_scaled = !is_plain && types.find_member(queue->type, "throttled_clock_pelt");
  const std::string clock = is_plain ? "self" : is_scaled ? "pelt" : "task";
  config.throttling_is_estimate = is_scaled;
  offsets.entity_queue = queue->offset;
  offsets.entity_parent = types.member(entity, "parent").offset;
  offsets.queue_runqueue = runqueue.offset;
  offsets.queue_group = group.offset;
  offsets.queue_has_quota = in_queue("runtime_enabled");
  offsets.queue_throttles = in_queue("throttle_count");
  offsets.queue_throttled_since = in_queue("throttled_clock_" + clock);
  offsets.queue_throttled_time = in_queue("throttled_clock_" + clock + "_time");
  offsets.runqueue_clock =
      types.member(runqueue.type, is_plain ? "clock" : "clock_" + clock).offset;
  if (is_scaled) offsets.runqueue_clock_lag = types.member(runqueue.type, "lost_idle_time").offset;
  offsets.group_cgroup = state.offset + types.member(state.type, "cgroup").offset;
  offsets.group_period = quota.offset + types.member(quota.type, "period").offset;
  offsets.group_quota = quota.offset + types.member(quota.type, "quota").offset;
  offsets.group_throttled_periods = quota.offset + types.member(quota.type, "nr_throttled").offset;
}

void find_scheduler_offsets(TypeReader& types, uint32_t task, ProbeConfig& config) {
  cb_scheduler_offsets& offsets = config.settings.scheduler;
  const auto in_task = [&](std::string_view name) { return types.member(task, name).offset; };
  const Member entity = types.member(task, "se");
  const Member io_wait = types.member(task, "in_iowait");
  offsets.task_state = first_member(types, task, {"__state", "state"}).offset;
  offsets.task_flags = in_task("flags");
  offsets.task_on_cpu = in_task("on_cpu");
  offsets.task_user_time = in_task("utime");
  if (in_task("stime") != offsets.task_user_time + 8)
    throw Error("this kernel lays out its tasks in an unknown way");
  offsets.task_io_wait = io_wait.offset;
  offsets.io_wait_bit = io_wait.bit;
  offsets.task_entity = entity.offset;
  if (const auto cpu = types.find_member(task, "cpu")) {
    offsets.task_cpu = cpu->offset;
  } else {
    const Member info = types.member(task, "thread_info");
    offsets.task_cpu = info.offset + types.member(info.type, "cpu").offset;
  }
  find_quota_offsets(types, entity.type, config);
  config.thread_scan_id = types.find(BTF_KIND_FUNC, "bpf_iter_task", 0);
}

void find_offsets(TypeReader types, ProbeConfig& config) {
  cb_settings& settings = config.settings;
  constexpr size_t fewest_task_members = 50;
  cb_offsets& offsets = settings.offsets;
  const uint32_t task = types.find(BTF_KIND_STRUCT, "task_struct", fewest_task_members);
  const Member entity = types.member(task, "se");
  offsets.task_runtime = entity.offset + types.member(entity.type, "sum_exec_runtime").offset;
  offsets.task_switches[0] = types.member(task, "nvcsw").offset;
  offsets.task_switches[1] = types.member(task, "nivcsw").offset;
  offsets.task_start_time = types.member(task, "start_time").offset;
  offsets.task_tgid = types.member(task, "tgid").offset;
  offsets.task_tid = types.member(task, "pid").offset;
  offsets.task_comm = types.member(task, "comm").offset;
  offsets.task_leader = types.member(task, "group_leader").offset;
  if (settings.want_stacks) find_stack_offsets(types, task, offsets);
  if (settings.in_pid_namespace) find_pid_offsets(types, task, offsets);
  if (config.follows_cgroups()) find_cgroup_offsets(types, task, settings);
  if (settings.times_delays) find_scheduler_offsets(types, task, config);
}

void find_own_offsets(ProbeConfig& config) {
  const Fd file(open("/sys/kernel/btf/vmlinux", O_RDONLY | O_CLOEXEC));
  struct stat status {};
  if (!file || fstat(file.get(), &status) != 0)
    throw Error("this kernel has no BTF; give a file with --btf");
  const size_t size = status.st_size;
  const auto unmap = [size](char* address) { munmap(address, size); };
  if (void* address = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file.get(), 0);
      address != MAP_FAILED) {
    const std::unique_ptr<char, decltype(unmap)> mapped(static_cast<char*>(address), unmap);
    return find_offsets(TypeReader({mapped.get(), size}), config);
  }
  // Before Linux 6.16 it cannot be mapped, but the types that we need are near its start.
  constexpr size_t page = 4096;
  const auto copy = std::make_unique_for_overwrite<char[]>(size);
  std::vector<bool> is_read(size / page + 1);
  const auto fetch = [&](size_t offset, size_t wanted) {
    size_t start = offset / page * page;
    for (; start < std::min(offset + wanted, size); start += page) {
      if (!is_read[start / page] &&
          pread(file.get(), &copy[start], std::min(page, size - start), start) < 0)
        throw system_error("cannot read the kernel's types");
      is_read[start / page] = true;
    }
    return start;
  };
  find_offsets(TypeReader({copy.get(), size}, fetch), config);
}

}  // namespace

void find_kernel_offsets(ProbeConfig& config, const std::string& btf_file) {
  if (btf_file.empty()) return find_own_offsets(config);
  const Owned<btf, btf__free> parsed(btf__parse(btf_file.c_str(), nullptr));
  if (!parsed)
    throw Error(btf_file + " holds no BTF; give the vmlinux or BTF file of this very kernel");
  uint32_t size = 0;
  const auto* start = static_cast<const char*>(btf__raw_data(parsed.get(), &size));
  find_offsets(TypeReader({start, size}), config);
}

}  // namespace corebusy
