// Follows tasks through their lives: births, renames, moves and exits.
#include "slices.h"

enum { CLONE_THREAD = 0x10000 };
enum { SHORTEST_NAMED_NS = 20 * 1000 };  // bounds what a storm of renames sends to the loader

// The map of threads can fill up, but this list has room for every PID.
CB_INLINE void list_in_family(__u32 pid, __u64 is_selected) {
  __u64* word = family_word(pid);
  const __u64 shift = family_shift(pid);
  if (word) add_atomically(word, (is_selected - (*word >> shift & 3)) << shift);
}

// Runs on every CPU, selected or not: the child may move to one that is.
HOOK(on_new_task)(__u64* args) {
  const __u64 task = args[0];
  const __u64 parent_task = bpf_get_current_task();
  const __u64 is_thread = mask_if_positive(args[1] & CLONE_THREAD);
  struct cb_thread child = {.born_ns = bpf_ktime_get_ns()};
  __u64 lineage = ASK_FAMILY, process_born_ns = 0;
  const struct cb_thread* parent = thread_at(parent_task);
  if (parent) {
    lineage = parent->lineage;
    process_born_ns = parent->process_born_ns;
  }
  child.process_born_ns = choose(is_thread, process_born_ns, child.born_ns);
  if (settings.filter_tasks) {
    __u64 is_selected = is_in_family(lineage, current_pid());
    if (settings.select_children &&
        !(is_thread | mask_if_different(parent_task, globals.loader_task))) {
      volatile_word(globals.launching_task) = task;
      is_selected = 1;
    }
    const __u64 otherwise = UNRELATED & ~mask_if_positive(globals.is_finding_family);
    child.lineage = choose(mask_if_positive(is_selected), SELECTED, otherwise);
    if (settings.has_kernel_types && !is_thread) list_in_family(pid_of(task), is_selected);
  }
  // The child may leave this cgroup before any hook has seen it run.
  describe_cgroup(parent_task, 1, &child.who);
  if (bpf_map_update_elem(&threads, &task, &child, BPF_ANY)) {
    add_atomically(&globals.unlisted_threads, 1);
  }
  return 0;
}

// Ends the current slice here, and puts its sums in `sums`, unless that is null. False if a switch
// or an edge came first; then that has charged the slice, and what was read here may be torn.
CB_INLINE int cut_slice(struct cb_reading* sums, __s64 shortest_ns) {
  const struct cb_cpu* cpu = this_cpu();
  struct cb_task_cpu* tasks = entry_of_this_cpu(&task_cpus);
  if (!cpu || !tasks) return 0;
  const __u64 slice = volatile_word(tasks->slice);
  const __u64 earlier = volatile_word(tasks->cut);
  const __u64 cut = slice << 1 | (~earlier & 1);
  compiler_barrier();
  const struct cb_mark* from = start_of_slice(tasks, slice, earlier);
  struct cb_mark* to = mark_at(tasks, 2 | cut);
  take_reading(cpu, &to->reading, settings.hot_counter_count);
  const __s64 ran_ns = growth_of(from, to, CB_SPAN);
  if (!slice || ran_ns < shortest_ns) return 0;
  continue_task(from, to, ran_ns, ran_ns);
  to->generation = volatile_word(globals.generation);
  if (sums) cb_add_growth(sums, &from->reading, &to->reading, settings.hot_counter_count);
  compiler_barrier();
  volatile_word(tasks->cut) = cut;
  return volatile_word(tasks->slice) == slice || volatile_word(tasks->used_cut) == cut;
}

// Only the switch hook writes task rows, so the part before a cut goes to the loader.
CB_INLINE void charge_so_far(struct cb_identity* who, __s64 shortest_ns) {
  const struct cb_cpu* cpu = this_cpu();
  if (!cpu) return;
  if (!is_wanted(who)) {
    cut_slice(0, shortest_ns);
    return;
  }
  const __u64 counters = settings.hot_counter_count;
  const __u64 size = __builtin_offsetof(struct cb_cut_record, row.sums) + cb_reading_size(counters);
  // The last quarter is kept for the names of cgroups.
  struct cb_cut_record* record =
      quarters_of_notices() < 3 ? bpf_ringbuf_reserve(&notices, size, 0) : 0;
  if (!record) {
    add_atomically(&globals.lost_cuts, 1);
    return;
  }
  complete_key(&who->key);
  record->header = (struct cb_record_header){.type = CB_CUT_RECORD, .bank = cpu->edge.bank};
  record->key = who->key;
  record->row.last_ns = bpf_ktime_get_ns();
  clear_sums(&record->row.sums);
  if (cut_slice(&record->row.sums, shortest_ns)) {
    bpf_ringbuf_submit(record, wake_up_if_filling());
  } else {
    bpf_ringbuf_discard(record, wake_up_if_filling());
  }
}

// Fires just before the name changes. In an exec, that is where perf starts counting too.
HOOK(on_rename)(__u64* args) {
  const __u64 task = bpf_get_current_task();
  if (args[0] != task) return 0;
  if (task == globals.launching_task) {
    cut_slice(0, 0);
    volatile_word(globals.launching_task) = 0;
    add_atomically(&globals.generation, 1);
  } else if (EXTRA(cut_at_renames)) {
    struct cb_identity who;
    describe(&who);
    if (is_wanted(&who)) charge_so_far(&who, SHORTEST_NAMED_NS);
  }
  return 0;
}

// Fires after the move, with interrupts off.
HOOK(on_cgroup_move)(__u64* args) {
  add_atomically(&globals.generation, 1);
  struct cb_thread* thread = thread_at(args[2]);
  if (args[2] != bpf_get_current_task() || !thread) {
    if (thread) thread->moved_generation = globals.generation;
    notify_loader(CB_MOVE_RECORD, 0);
    return 0;
  }
  struct cb_identity who;
  describe(&who);
  const struct cb_identity moved = who;
  who.key.cgroup = thread->who.key.cgroup;
  who.is_in_cgroup = thread->who.is_in_cgroup;
  thread->who = moved;
  if (who.key.cgroup != moved.key.cgroup || who.is_in_cgroup != moved.is_in_cgroup) {
    charge_so_far(&who, 0);
  }
  // Its other threads may have moved with it, and be running.
  notify_loader(CB_MOVE_RECORD, 0);
  return 0;
}

HOOK(on_task_exit)(void* args) {
  struct cb_thread* thread = thread_at(bpf_get_current_task());
  if (!thread) return 0;
  thread->last_pid = current_pid();
  thread->last_tid = current_tid();
  compiler_barrier();
  thread->is_exiting = 1;
  return 0;
}

// Unlike the exit, this comes after the task's last switch.
HOOK(on_task_free)(__u64* args) {
  const __u64 task = args[0];
  bpf_map_delete_elem(&threads, &task);
  return 0;
}
