// Follows tasks through their lives: switches, forks, renames, moves and exits.
#include "tasks.h"

enum { CLONE_THREAD = 0x10000 };

__u32 task_generation = 1;

static __always_inline void charge_now(enum occasion occasion) {
  struct cb_cpu* cpu = this_cpu();
  if (!settings.charge_tasks || !cpu) return;
  if (!begin_update(cpu)) {
    cpu->totals.lost_reads++;
    return;
  }
  charge_current_task(cpu, bpf_ktime_get_ns(), occasion);
  end_update(cpu);
}

// The current task is still the outgoing one.
SEC("raw_tp/sched_switch")
int on_switch(void* args) {
  charge_now(SWITCHING_OUT);
  return 0;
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
  if (task == bpf_get_current_task()) charge_now(STILL_RUNNING);
  struct thread* thread = bpf_map_lookup_elem(&threads, &task);
  if (!thread) return 0;
  thread->generation = 0;
  if (thread->lineage == AWAITS_EXEC) thread->lineage = SELECTED;
  return 0;
}

SEC("raw_tp/cgroup_attach_task")
int on_cgroup_move(__u64* args) {
  if (args[2] == bpf_get_current_task()) charge_now(MOVED_CGROUP);
  __sync_fetch_and_add(&task_generation, 1);
  return 0;
}

SEC("raw_tp/sched_process_exit")
int on_task_exit(void* args) {
  struct cb_cpu* cpu = this_cpu_even_if_unselected();
  struct thread* thread = current_thread();
  if (!cpu || !thread || !begin_update(cpu)) return 0;
  describe(cpu, thread, STILL_RUNNING);
  thread->exiting = 1;
  end_update(cpu);
  return 0;
}

// Unlike the exit, this comes after the task's last switch.
SEC("raw_tp/sched_process_free")
int on_task_free(__u64* args) {
  const __u64 task = args[0];
  bpf_map_delete_elem(&threads, &task);
  return 0;
}
