// Follows tasks through their lives: forks, renames, moves and exits.
#include "threads.h"

enum { CLONE_THREAD = 0x10000 };

__u32 task_generation = 1;

__noinline int describe(struct cb_cpu* cpu, struct thread* thread, int occasion) {
  if (!cpu || !thread || thread->exiting) return 0;  // its ids may be gone already
  union {
    struct cb_identity who;
    __u64 words[sizeof(struct cb_identity) / 8];
  } now = {.who = thread->who};
  now.who.pid = current_pid();
  now.who.tid = current_tid();
  bpf_get_current_comm(now.who.comm, sizeof(now.who.comm));
  // The kernel announces a move afterwards, but the time so far belongs to the old cgroup.
  const int keep_cgroup = occasion == CB_MOVED_CGROUP && thread->who.cgroup;
  if (!keep_cgroup) now.who.cgroup = current_cgroup();

  __u64 changes = 0;
#pragma unroll
  for (__u32 i = 0; i < sizeof(now) / 8; i++) changes |= now.words[i] ^ ((__u64*)&thread->who)[i];
  if (changes || !thread->row.identity) {
    thread->who = now.who;
    if (++cpu->last_identity == 0) cpu->last_identity = 1;
    thread->row.identity = cpu->last_identity;
    thread->row.identity_cpu = bpf_get_smp_processor_id();
  }
  if (keep_cgroup) return 0;
  const int selected = process_is_selected(thread, thread->who.pid);
  if (selected) thread->lineage = SELECTED;
  thread->wanted = selected && (!settings.filter_cgroups || cgroup_is_selected());
  return 0;
}

// Does not return, if `task` is the current one.
static __always_inline void charge_if_current(void* context, __u64 task,
                                              enum cb_occasion occasion) {
  struct cb_cpu* cpu = this_cpu();
  if (settings.charge_tasks && task == bpf_get_current_task() && cpu && begin_update(cpu)) {
    charge_and_end_update(context, cpu, occasion);
  }
}

// Runs on every CPU, selected or not: the child may move to one that is.
SEC("raw_tp/task_newtask")
int on_new_task(__u64* args) {
  struct cb_cpu* cpu = this_cpu_even_if_unselected();
  if (!cpu) return 0;
  const __u64 task = args[0];
  const __u64 parent_task = bpf_get_current_task();
  const struct thread* parent = bpf_map_lookup_elem(&threads, &parent_task);
  struct thread child = {.who.thread_start_ns = bpf_ktime_get_ns()};
  if (!(args[1] & CLONE_THREAD)) {
    child.who.process_start_ns = child.who.thread_start_ns;
  } else if (parent) {
    child.who.process_start_ns = parent->who.process_start_ns;
  }
  child.who.cgroup = current_cgroup();
  if (settings.select_children && parent_task == loader_task) {
    child.lineage = AWAITS_EXEC;
  } else if (process_is_selected(parent, current_pid())) {
    child.lineage = SELECTED;
    child.wanted = !settings.filter_cgroups || cgroup_is_selected();
  }
  if (bpf_map_update_elem(&threads, &task, &child, BPF_ANY)) {
    __sync_fetch_and_add(&cpu->totals.lost_keys, 1);
  }
  return 0;
}

// Fires just before the name changes. In an exec, that is where perf starts counting too.
SEC("raw_tp/task_rename")
int on_rename(__u64* args) {
  const __u64 task = args[0];
  struct thread* thread = bpf_map_lookup_elem(&threads, &task);
  if (thread) thread->generation = 0;
  if (thread && thread->lineage == AWAITS_EXEC) {
    thread->lineage = SELECTED;
    charge_if_current(args, task, CB_BEFORE_START);
  } else {
    charge_if_current(args, task, CB_STILL_RUNNING);
  }
  return 0;
}

SEC("raw_tp/cgroup_attach_task")
int on_cgroup_move(__u64* args) {
  __sync_fetch_and_add(&task_generation, 1);
  charge_if_current(args, args[2], CB_MOVED_CGROUP);
  return 0;
}

SEC("raw_tp/sched_process_exit")
int on_task_exit(void* args) {
  struct cb_cpu* cpu = this_cpu_even_if_unselected();
  struct thread* thread = current_thread();
  if (!cpu || !thread) return 0;
  describe(cpu, thread, CB_STILL_RUNNING);
  thread->exiting = 1;
  return 0;
}

// Unlike the exit, this comes after the task's last switch.
SEC("raw_tp/sched_process_free")
int on_task_free(__u64* args) {
  const __u64 task = args[0];
  bpf_map_delete_elem(&threads, &task);
  return 0;
}
