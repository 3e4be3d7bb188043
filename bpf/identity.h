// Who a task is, and whether the filters select it. Describing one is safe in NMIs.
#pragma once

#include "kernel_memory.h"

extern struct map threads;  // struct cb_thread, by the address of the task_struct
extern struct map family;   // two bits for each PID, which are not 0 if the process is selected

enum { MAX_CGROUP_DEPTH = 32 };

enum lineage { ASK_FAMILY, SELECTED, UNRELATED };

// Null for a thread that we have not met, or that did not fit. Such a one is still described.
CB_INLINE struct cb_thread* thread_at(__u64 task) { return bpf_map_lookup_elem(&threads, &task); }

// Null if the map is full.
CB_INLINE struct cb_thread* enlist_thread(__u64 task) {
  struct cb_thread* thread = thread_at(task);
  if (thread) return thread;
  bpf_map_update_elem(&threads, &task, &globals.zeros, BPF_NOEXIST);
  return thread_at(task);
}

CB_INLINE __u32 current_pid(void) {
  if (!EXTRA(in_pid_namespace)) return bpf_get_current_pid_tgid() >> 32;
  return settings.has_kernel_types ? pid_of(bpf_get_current_task()) : 0;
}

CB_INLINE __u32 current_tid(void) {
  if (!EXTRA(in_pid_namespace)) return bpf_get_current_pid_tgid();
  return settings.has_kernel_types ? tid_in_our_namespace(bpf_get_current_task()) : 0;
}

// On a hybrid host a task is in several cgroups. The deepest says most about it; v2 wins a tie.
CB_INLINE __u64 deepest_cgroup(__u64 task, int is_current) {
  if (is_current && !EXTRA(use_hierarchy[1]) && !EXTRA(use_hierarchy[2])) {
    return bpf_get_current_cgroup_id();
  }
  __u64 deepest = 0;
  __s64 depth = -1;
#pragma unroll
  for (int hierarchy = 0; hierarchy < CB_HIERARCHIES; hierarchy++) {
    if (!EXTRA(use_hierarchy[hierarchy])) continue;
    const __u64 cgroup = cgroup_of(task, hierarchy);
    const __s64 level = INT(cgroup, cgroup_level);
    deepest = choose(mask_if_positive(level - depth), cgroup, deepest);
    depth = greater(depth, level);
  }
  return cgroup_key(deepest);
}

CB_INLINE int is_below_filter(__u64 task, int hierarchy) {
  const __u64 wanted = globals.cgroup_filter[hierarchy] << 8 >> 8;
  __u64 cgroup = settings.has_kernel_types ? cgroup_of(task, hierarchy) : 0;
#pragma nounroll
  for (int step = 0; step < MAX_CGROUP_DEPTH; step++) {
    const __u64 id =
        settings.has_kernel_types ? cgroup_id(cgroup) : bpf_get_current_ancestor_cgroup_id(step);
    if (!id) break;
    if (id == wanted) return 1;
    if (settings.has_kernel_types) cgroup = parent_cgroup(cgroup);
  }
  return 0;
}

CB_INLINE void describe_cgroup(__u64 task, int is_current, struct cb_identity* who) {
  if (EXTRA(key_parts) & CB_BY_CGROUP) who->key.cgroup = deepest_cgroup(task, is_current);
  who->is_in_cgroup = !EXTRA(filter_cgroups);
#pragma unroll
  for (int hierarchy = 0; hierarchy < CB_HIERARCHIES; hierarchy++) {
    if (EXTRA(filter_cgroups) && EXTRA(use_hierarchy[hierarchy]) &&
        is_below_filter(task, hierarchy)) {
      who->is_in_cgroup = 1;
      return;
    }
  }
}

CB_INLINE __u64* family_word(__u32 pid) {
  const __u32 index = pid / CB_PIDS_PER_WORD;
  return bpf_map_lookup_elem(&family, &index);
}

CB_INLINE __u64 family_shift(__u32 pid) { return pid % CB_PIDS_PER_WORD * 2; }

CB_INLINE __u64 is_in_family(__u64 lineage, __u32 pid) {
  const __u64* word = family_word(pid);
  const __u64 listed = word ? *word >> family_shift(pid) & 3 : 0;
  return 1 & choose(mask_if_positive(lineage), lineage, mask_if_positive(listed));
}

// All but the name and the CPU, which can change without notice.
// Any task but the current one takes the kernel's types.
CB_INLINE void describe_task(__u64 task, int is_current, __u32 pid, __u32 tid,
                             struct cb_identity* who) {
  __u64 lineage = ASK_FAMILY, born_ns = 0, process_born_ns = 0;
  const struct cb_thread* thread = thread_at(task);
  if (thread) {
    // A task's last slice can end after it has given up its ids.
    const __u64 is_exiting = mask_if_positive(thread->is_exiting);
    pid = choose(is_exiting, thread->last_pid, pid);
    tid = choose(is_exiting, thread->last_tid, tid);
    lineage = thread->lineage;
    born_ns = thread->born_ns;
    process_born_ns = thread->process_born_ns;
  }
  *who = (struct cb_identity){.is_selected = 1};
  if (settings.filter_tasks) {
    who->is_selected = is_in_family(lineage, pid) & mask_if_different(task, globals.launching_task);
  }
  if (EXTRA(key_parts) & CB_BY_PROCESS) {
    who->key.pid = pid;
    who->key.process_start_ns = settings.has_kernel_types
                                    ? WORD(WORD(task, task_leader), task_start_time)
                                    : process_born_ns;
    // Without rows per thread, the main thread still has its own, which names the process.
    who->key.tid = EXTRA(key_parts) & CB_BY_THREAD ? tid : tid & ~mask_if_different(tid, pid);
  }
  if (EXTRA(key_parts) & CB_BY_THREAD) who->key.thread_start = born_ns;
  describe_cgroup(task, is_current, who);
}

CB_INLINE void describe(struct cb_identity* who) {
  describe_task(bpf_get_current_task(), 1, current_pid(),
                EXTRA(key_parts) & CB_BY_PROCESS ? current_tid() : 0, who);
}

// The current task's PID and TID in one word, as the kernel's first namespace has them.
CB_INLINE __u64 current_ids(void) {
  if (!settings.has_task_pointer) return bpf_get_current_pid_tgid();
  return (__u64)IN_PLACE(__u32, settings.offsets.task_tgid) << 32 |
         IN_PLACE(__u32, settings.offsets.task_tid);
}

CB_INLINE void read_current_comm(struct cb_task_key* key) {
  if (!settings.has_task_pointer) {
    bpf_get_current_comm(key->comm, sizeof(key->comm));
    return;
  }
  const __u64* comm = &IN_PLACE(__u64, settings.offsets.task_comm);
  ((__u64*)key->comm)[0] = comm[0];
  ((__u64*)key->comm)[1] = comm[1];
}

// Each row has one writer at a time: it is that of one CPU, or of one thread.
CB_INLINE void complete_key(struct cb_task_key* key) {
  if (EXTRA(key_parts) & CB_BY_COMM) read_current_comm(key);
  key->cpu = bpf_get_smp_processor_id();
  if (!settings.rows_per_cpu) key->cpu = choose(mask_if_positive(key->tid), CB_ANY_CPU, key->cpu);
}

CB_INLINE void describe_idle_task(struct cb_identity* who) {
  const int is_wanted = !settings.filter_tasks && !EXTRA(filter_cgroups);
  *who = (struct cb_identity){{bpf_get_smp_processor_id(), CB_IDLE_PID}, is_wanted, is_wanted};
}

CB_INLINE int is_wanted(const struct cb_identity* who) {
  return who->is_selected & who->is_in_cgroup;
}
