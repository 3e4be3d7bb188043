// Who the current task is, and whether the filters select it. Safe in NMI context.
#pragma once

#include "state.h"

#include <bpf/bpf_core_read.h>

enum { MAX_CGROUP_DEPTH = 32 };

enum lineage {
  UNRELATED,
  AWAITS_EXEC,  // the wrapped command, still running the loader's code
  SELECTED,
};

struct thread {
  struct cb_identity who;
  struct cb_task_key row;
  __u32 generation;  // of the last check of `who`
  __u32 last_cpu;    // plus 1
  __u32 lineage;
  __u16 wanted;
  __u16 exiting;
};

CB_MAP(threads, HASH, 8, sizeof(struct thread), 0);  // by the address of the task_struct
CB_MAP(given_pids, HASH, 4, 8, 0);                   // to the time at which each was given

extern __u64 loader_task;
extern __u64 loader_namespace;
extern __u32 loader_namespace_level;

static __always_inline struct task_struct* current_task(void) {
  return (struct task_struct*)bpf_get_current_task();
}

// The entry for the namespace that is as deeply nested as ours.
static __always_inline struct upid* pid_number(struct pid* pid) {
  return (void*)pid + bpf_core_field_offset(pid->numbers) +
         (__u64)loader_namespace_level * bpf_core_type_size(struct upid);
}

static __always_inline __u32 pid_in_our_namespace(struct pid* pid) {
  if (!pid || BPF_CORE_READ(pid, level) < loader_namespace_level) return 0;
  struct upid* number = pid_number(pid);
  return (__u64)BPF_CORE_READ(number, ns) == loader_namespace ? BPF_CORE_READ(number, nr) : 0;
}

static __always_inline __u32 current_pid(void) {
  if (!settings.in_pid_namespace) return bpf_get_current_pid_tgid() >> 32;
  if (!settings.has_kernel_types) return 0;
  struct task_struct* task = current_task();
  return pid_in_our_namespace(BPF_CORE_READ(task, group_leader, thread_pid));
}

static __always_inline __u32 current_tid(void) {
  if (!settings.in_pid_namespace) return bpf_get_current_pid_tgid();
  if (!settings.has_kernel_types) return 0;
  struct task_struct* task = current_task();
  return pid_in_our_namespace(BPF_CORE_READ(task, thread_pid));
}

static __always_inline __u64 cgroup_key(struct cgroup* cgroup) {
  const __u64 hierarchy = BPF_CORE_READ(cgroup, root, hierarchy_id);
  return hierarchy << CB_HIERARCHY_SHIFT | BPF_CORE_READ(cgroup, kn, id);
}

static __always_inline struct cgroup* parent_cgroup(struct cgroup* cgroup) {
  return BPF_CORE_READ(cgroup, self.parent, cgroup);
}

static __always_inline struct cgroup* current_v1_cgroup(int hierarchy) {
  const __u64 controller = hierarchy == 1
                               ? bpf_core_enum_value(enum cgroup_subsys_id, cpu_cgrp_id)
                               : bpf_core_enum_value(enum cgroup_subsys_id, cpuacct_cgrp_id);
  struct task_struct* task = current_task();
  struct css_set* set = BPF_CORE_READ(task, cgroups);
  struct cgroup_subsys_state* state = 0;
  bpf_probe_read_kernel(&state, 8,
                        (void*)set + bpf_core_field_offset(set->subsys) + controller * 8);
  return BPF_CORE_READ(state, cgroup);
}

// On a hybrid host a task is in several cgroups. The deepest says most about it; v2 wins a tie.
static __always_inline __u64 current_cgroup(void) {
  if (!settings.want_cgroups) return 0;
  struct cgroup* deepest = 0;
  int depth = -1;
#pragma unroll
  for (int hierarchy = 1; hierarchy < CB_HIERARCHIES; hierarchy++) {
    if (!settings.use_hierarchy[hierarchy]) continue;
    struct cgroup* cgroup = current_v1_cgroup(hierarchy);
    const int level = BPF_CORE_READ(cgroup, level);
    if (level > depth) {
      deepest = cgroup;
      depth = level;
    }
  }
  if (!settings.use_hierarchy[1] && !settings.use_hierarchy[2]) return bpf_get_current_cgroup_id();
  if (settings.use_hierarchy[0] && bpf_get_current_ancestor_cgroup_id(depth)) {
    return bpf_get_current_cgroup_id();
  }
  return cgroup_key(deepest);
}

int cgroup_is_selected(void);

// `thread` may be null. A process that took over a given PID is not the one that was meant.
static __always_inline int process_is_selected(const struct thread* thread, __u32 pid) {
  if (!settings.filter_tasks || (thread && thread->lineage == SELECTED)) return 1;
  const __u64* given_ns = bpf_map_lookup_elem(&given_pids, &pid);
  return given_ns && (!thread || thread->who.process_start_ns <= *given_ns);
}
