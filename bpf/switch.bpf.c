// Charges each slice of time, and what the counters counted in it, to the task that ran.
#include "slices.h"
#include "turns.h"

extern struct map task_rows_0, task_rows_1;  // struct cb_task_row, by struct cb_task_key

// Who the slice that began at `from` belongs to. Returns the thread's entry, if it has one.
CB_INLINE struct cb_thread* identify(__u64 task, struct cb_identity* who,
                                     const struct cb_mark* from, struct cb_mark* to) {
  // The kernel skips the hook on renames while a preempted task is inside it.
  if (settings.select_children && task == globals.launching_task &&
      start_of_comm() != globals.loader_comm) {
    volatile_word(globals.launching_task) = 0;
    add_atomically(&globals.generation, 1);
    to->generation = volatile_word(globals.generation);
  }
  struct cb_thread* thread = thread_at(task);
  const __u64 ids = EXTRA(key_parts) & CB_BY_PROCESS ? current_ids() : 0;
  if (thread && !((thread->generation ^ (__u32)to->generation) | (thread->ids ^ ids))) {
    *who = thread->who;
    return thread;
  }
  describe(who);
  thread = enlist_thread(task);
  if (!thread) return 0;
  const __u64 old_cgroup = thread->who.key.cgroup;
  const __u32 was_in_cgroup = thread->who.is_in_cgroup;
  // If another task moved it during the slice, nearly all of the slice came before the move:
  // the loader ends it as soon as it hears.
  const __u64 was_moved =
      !(EXTRA(filter_cgroups) | (EXTRA(key_parts) & CB_BY_CGROUP))
          ? 0
          : mask_if_positive(thread->generation) &
                (~mask_if_different(thread->generation, (__u32)from->generation) |
                 mask_if_positive((__s64)thread->moved_generation - (__u32)from->generation));
  thread->who = *who;
  thread->ids = ids;
  thread->generation = to->generation;
  who->key.cgroup = choose(was_moved, old_cgroup, who->key.cgroup);
  who->is_in_cgroup = choose(was_moved, was_in_cgroup, who->is_in_cgroup);
  return thread;
}

// The kernel's account of a task has its wake-up, and may leave out interrupts and stolen time.
// It is up to date at a switch. At other times it lags, and our own clock fills in.
CB_INLINE __u64 time_to_bill(const struct cb_cpu* cpu, const struct cb_mark* from,
                             const struct cb_mark* to, __s64 owed_ns, __u64 is_switch) {
  const __s64 ran_ns = growth_of(from, to, CB_SPAN);
  const __s64 ns =
      lesser(greater(ran_ns, owed_ns), owed_ns + (settings.runtime_lag_ns & ~is_switch));
  // A window never holds more than its length.
  const __u64* edge = cpu->edge.reading.clocks;
  const __s64 room_ns = (to->reading.clocks[CB_SPAN] - edge[CB_SPAN]) -
                        (from->reading.clocks[CB_BILLED] - edge[CB_BILLED]);
  return greater(lesser(ns, room_ns), 0);
}

// How much of the kernel's account of the task has not been billed yet. If we did not see its last
// turn end, as at the start or on a CPU that is not measured, our own clock limits this turn.
CB_INLINE __s64 time_owed(__u64 task, struct cb_thread* thread, const struct cb_task_cpu* tasks,
                          __u64 billed_in_turn_ns, __s64 ran_ns, __u64 is_switch) {
  if (!settings.has_kernel_types) return ran_ns;
  const __u64 runtime_ns = OWN_WORD(task, settings.offsets.task_runtime);
  const __s64 otherwise_ns =
      choose(mask_if_positive(tasks->runtime_at_switch),
             runtime_ns - tasks->runtime_at_switch - billed_in_turn_ns, ran_ns);
  if (!thread) return otherwise_ns;
  const __u32 next_turn = OWN_INT(task, settings.offsets.task_switches[0]) +
                          OWN_INT(task, settings.offsets.task_switches[1]);
  // At a switch, the kernel has counted it already. The mask is -1 then.
  const __u32 turn = next_turn + is_switch;
  __s64 owed_ns = runtime_ns - thread->runtime_ns - billed_in_turn_ns;
  const __u64 joins_now = mask_if_positive(turn ^ thread->turn) | ~mask_if_positive(tasks->slice);
  const __u64 has_joined = mask_if_positive(thread->joined_in_turn) | joins_now;
  owed_ns = choose(joins_now | (has_joined & mask_if_positive(owed_ns - otherwise_ns)),
                   otherwise_ns, owed_ns);
  thread->joined_in_turn = has_joined & ~is_switch;
  thread->runtime_ns = runtime_ns - ((owed_ns + billed_in_turn_ns) & ~is_switch);
  thread->turn = next_turn;
  return owed_ns;
}

// Reading a counter costs as much as all the rest, so those of page faults are read only after one.
CB_INLINE void read_hot_counters(const struct cb_cpu* cpu, const struct cb_mark* from,
                                 struct cb_mark* to, __u64 may_have_faulted) {
  cb_for_each_counter(slot, settings.hot_counter_count) {
    if (settings.fault_counters >> slot & 1 && !may_have_faulted) {
      to->reading.counters[slot] = from->reading.counters[slot];
      to->reading.failed |= from->reading.failed & 1ULL << slot;
    } else {
      read_counter(cpu, slot, &to->reading, 0);
    }
  }
}

// Returns whether the task may have had a page fault counted in this slice.
CB_INLINE __u64 end_slice_of_task(__u64 task, const struct cb_cpu* cpu, struct cb_task_cpu* tasks,
                                  struct cb_identity* who, const struct cb_mark* from,
                                  struct cb_mark* to, __u64 is_switch, __u64 faulted,
                                  struct cb_thread** entry) {
  struct cb_thread* thread = *entry = identify(task, who, from, to);
  const __s64 ran_ns = growth_of(from, to, CB_SPAN);
  // Some kernels do not announce every switch. The slice then began as another task's.
  const __u64 came_unseen =
      mask_if_different(task, tasks->running_task) & mask_if_positive(tasks->slice);
  const __u64 billed_in_turn_ns = from->billed_in_turn_ns & ~came_unseen;
  tasks->runtime_at_switch &= ~came_unseen;
  const __s64 owed_ns = time_owed(task, thread, tasks, billed_in_turn_ns, ran_ns, is_switch);
  const __u64 billed_ns = time_to_bill(cpu, from, to, owed_ns, is_switch);
  continue_task(from, to, ran_ns, billed_ns);
  to->billed_in_turn_ns = billed_in_turn_ns + billed_ns;
  tasks->unseen_ns += (greater(ran_ns - billed_ns, 0) & came_unseen) * is_wanted(who);
  to->reading.clocks[CB_SWITCHES] += is_switch & 1;
  __u64 faulted_before = 1;
  if (thread) {
    const __u32 here = bpf_get_smp_processor_id() + 1;
    to->reading.clocks[CB_MIGRATIONS] +=
        1 & mask_if_positive(thread->last_cpu) & mask_if_positive(thread->last_cpu ^ here);
    // perf does not count a task's last switches either.
    to->reading.clocks[CB_SWITCHES] -= is_switch & thread->is_exiting;
    thread->last_cpu = here;
    thread->last_ran_ns = to->reading.clocks[CB_SPAN];
    // The kernel announces a fault before it counts it, and can preempt the task in between.
    faulted_before = thread->faulted;
    thread->faulted = faulted;
  }
  if (EXTRA(key_parts)) complete_key(&who->key);
  return faulted | faulted_before;
}

CB_INLINE struct cb_task_row* find_task_row(struct cb_task_cpu* tasks, struct map* rows,
                                            const struct cb_task_key* key) {
  struct cb_task_row* row = bpf_map_lookup_elem(rows, key);
  if (row) return row;
  bpf_map_update_elem(rows, key, &globals.zeros, BPF_NOEXIST);
  if (EXTRA(rows_per_notice) && !(++tasks->new_rows & (EXTRA(rows_per_notice) - 1))) {
    notify_loader(CB_FILLING_RECORD, 0);
  }
  return bpf_map_lookup_elem(rows, key);
}

CB_INLINE struct cb_task_row* charge(const struct cb_cpu* cpu, struct cb_task_cpu* tasks,
                                     const struct cb_task_key* key, const struct cb_mark* from,
                                     const struct cb_mark* to) {
  struct cb_task_row* row = 0;
  if (EXTRA(key_parts)) {
    row = cpu->edge.bank ? find_task_row(tasks, &task_rows_1, key)
                         : find_task_row(tasks, &task_rows_0, key);
    if (!row) tasks->overflowed++;
  }
  if (!row) row = &tasks->keyless[volatile_word(cpu->edge.bank) & 1];
  row->last_ns = to->reading.clocks[CB_SPAN];
  cb_add_growth(&row->sums, &from->reading, &to->reading, settings.hot_counter_count);
  return row;
}

CB_INLINE void end_window_at(struct cb_cpu* cpu, const struct cb_mark* mark, __u64 flags) {
  struct cb_reading* edge = &cpu->edge.reading;
#pragma unroll
  for (int i = 0; i < CB_CLOCKS; i++) edge->clocks[i] = mark->reading.clocks[i];
  edge->failed = mark->reading.failed;
  cb_for_each_counter(slot, settings.counter_count) {
    if (slot < settings.hot_counter_count) {
      edge->counters[slot] = mark->reading.counters[slot];
    } else {
      read_counter(cpu, slot, edge, &cpu->edge.enabled_ns[slot]);
    }
  }
  finish_edge(cpu, flags);
}

// At a switch the current task is still the outgoing one, and the arguments are: whether it was
// preempted, the task itself, and the next. The loader runs this too, with edge flags and no task.
// The two runs cannot overlap: a switch has interrupts off, and the loader's has preemption off.
CB_INLINE int switch_tasks(volatile __u64* args, int times_delays) {
  struct cb_cpu* cpu = this_cpu();
  struct cb_task_cpu* tasks = entry_of_this_cpu(&task_cpus);
  const __u64 is_switch = mask_if_different(args[1], 0);
  if (!cpu || !tasks || is_switch & ~mask_if_positive(tasks->slice)) {
    if (times_delays) end_unmeasured_turn(args);
    return 0;
  }
  const __u64 cut = volatile_word(tasks->cut);
  const struct cb_mark* from = start_of_slice(tasks, tasks->slice, cut);
  struct cb_mark* to = mark_at(tasks, ~tasks->slice & 1);
  tasks->used_cut = choose(mask_if_cut(cut, tasks->slice), cut, tasks->used_cut);
  to->generation = volatile_word(globals.generation);
  read_clocks(cpu, &to->reading);

  __u64 may_have_faulted = 1 & ~mask_if_different(tasks->faulted_slice, tasks->slice);
  struct cb_identity who;
  struct cb_thread* thread = 0;
  // A call of a helper can cost 10 ns.
  const __u64 task = is_switch ? args[1] : bpf_get_current_task();
  if (!tasks->idle_task)
    tasks->idle_task = task & ~mask_if_positive((__u32)bpf_get_current_pid_tgid());
  if (task == tasks->idle_task) {
    describe_idle_task(&who);
    continue_task(from, to, 0, 0);
    to->reading.clocks[CB_SWITCHES] += is_switch & 1;
  } else {
    may_have_faulted =
        end_slice_of_task(task, cpu, tasks, &who, from, to, is_switch, may_have_faulted, &thread);
  }
  read_hot_counters(cpu, from, to, may_have_faulted | ~is_switch);

  // A CPU that comes online during the run has an ordinary edge first, with no slice before it.
  const __u64 is_rebase =
      ~is_switch & (mask_if_positive(args[0] & CB_EDGE_REBASE) | ~mask_if_positive(tasks->slice));
  struct cb_delay_cpu* delays = times_delays ? entry_of_this_cpu(&delay_cpus) : 0;
  if (delays) {
    end_turn(args, task, thread, &who, from->switched_in_ns, to->reading.clocks[CB_SPAN], delays);
  }
  if (is_wanted(&who) & ~is_rebase) {
    struct cb_task_row* row = charge(cpu, tasks, &who.key, from, to);
    if (delays) add_delays(cb_delays_of(row, settings.hot_counter_count), &delays->latest);
  }
  tasks->running_task = choose(is_switch, args[2], task);
  if (is_switch | is_rebase) {
    to->billed_in_turn_ns &= ~is_switch;
    if (settings.has_kernel_types && (globals.unlisted_threads & is_switch))
      tasks->runtime_at_switch = WORD(args[2], task_runtime) | 1;
    to->switched_in_ns = to->reading.clocks[CB_SPAN] & is_switch;
  }
  compiler_barrier();
  volatile_word(tasks->slice) = tasks->slice + 1;
  if (!(args[1] | (args[0] & CB_EDGE_SETTLE))) end_window_at(cpu, to, args[0]);
  if (times_delays && EXTRA(names_culprits)) blame_for_turn();
  return 0;
}

HOOK(on_switch)(__u64* args) { return switch_tasks(args, 0); }

HOOK(on_timed_switch)(__u64* args) { return switch_tasks(args, EXTRA(times_delays)); }

// The kernel announces a page fault with interrupts off.
HOOK(on_fault)(void* args) {
  struct cb_task_cpu* tasks = entry_of_this_cpu(&task_cpus);
  if (tasks) tasks->faulted_slice = tasks->slice;
  return 0;
}
