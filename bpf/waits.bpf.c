// Finds where waits begin, and those that have not ended.
#include "absences.h"

enum { TASK_DEAD = 0x80 };

CB_INLINE void start_waiting(__u64 task, struct cb_thread* thread, __u64 now_ns) {
  struct cb_absence* absence = &thread->absence;
  if (!absence->has_ticks) read_ticks(task, absence->ticks_ns);
  absence->has_ticks = 1;
  if (!absence->is_interruptible || now_ns - absence->left_ns > CB_FRESH_NS) {
    absence->is_for_io = waits_for_io(task);
  }
  note_queued(task, absence, SCHEDULER_INT(task, task_cpu), now_ns);
}

// It also fires for a task that is about to sleep and has not left the CPU.
HOOK(on_wake_up)(__u64* args) {
  struct cb_thread* thread = globals.delays_since_ns ? enlist_thread(args[0]) : 0;
  if (thread && !thread->absence.queued_ns) start_waiting(args[0], thread, bpf_ktime_get_ns());
  return 0;
}

// The loader has the kernel run this for each thread before an edge, so that a long wait counts in
// the windows that it spans, and a thread that never runs counts at all.
HOOK(scan_thread)(void*** context) {
  const __u64 task = word_at((__u64)&context[1]);
  const __u32 state = SCHEDULER_INT(task, task_state);
  if (!task || (__u8)SCHEDULER_INT(task, task_on_cpu) || state & TASK_DEAD) return 0;
  const __u64 is_for_io = waits_for_io(task);
  // Nobody asks how long all the threads of a machine slept.
  if (state && !is_for_io && !settings.filter_tasks && !EXTRA(filter_cgroups)) return 0;
  const __u32 tid = EXTRA(in_pid_namespace) ? tid_in_our_namespace(task) : INT(task, task_tid);
  struct cb_identity who;
  describe_task(task, 0, pid_of(task), tid, &who);
  struct cb_thread* thread = is_wanted(&who) ? enlist_thread(task) : 0;
  if (!thread) return 0;
  const __u64 now_ns = bpf_ktime_get_ns();
  // No hook saw this wait begin, so it began before we did.
  if (!state && !thread->absence.queued_ns) {
    start_waiting(task, thread, greater(globals.delays_since_ns, thread->absence.left_ns));
  }
  const struct cb_spell spell = spell_until(thread, now_ns, 0);
  struct cb_absentee found = {who.key};
  found.key.cpu = SCHEDULER_INT(task, task_cpu);
  bpf_probe_read_kernel_str(found.key.comm, sizeof(found.key.comm),
                            (void*)(task + settings.offsets.task_comm));
  add_spell(&found.delays, &spell, is_for_io);
  // When its buffer is full, the kernel comes back to the same thread.
  if (bpf_seq_write(**context, &found, sizeof(found))) return 0;
  thread->absence.told_ns = now_ns;
  thread->absence.told_throttled_ns += spell.throttled_ns;
  if (EXTRA(names_culprits)) blame_for_spell(task, &spell);
  return 0;
}
