// Times what a thread does off the CPU: it sleeps, then waits, and may be throttled meanwhile.
#pragma once

#include "culprits.h"

enum { TASK_INTERRUPTIBLE = 1 };
enum { SHORTEST_THROTTLE_NS = 20 * 1000 };  // spares most waits a look at the quota

CB_INLINE __u8 waits_for_io(__u64 task) {
  return SCHEDULER_INT(task, task_io_wait) >> EXTRA(scheduler.io_wait_bit) & 1;
}

// For how long the run queue has been throttled in all, by its own quota or an ancestor's.
CB_INLINE __u64 throttle_clock(__u64 queue, __u64 runqueue_clock) {
  const __u64 since = SCHEDULER_WORD(queue, queue_throttled_since);
  const __u64 goes_on =
      mask_if_positive(SCHEDULER_INT(queue, queue_throttles)) & mask_if_positive(since);
  return SCHEDULER_WORD(queue, queue_throttled_time) +
         (greater(runqueue_clock - since, 0) & goes_on);
}

CB_INLINE __u64 clock_of_runqueue(__u64 queue) {
  const __u64 runqueue = SCHEDULER_WORD(queue, queue_runqueue);
  const __u64 clock = SCHEDULER_WORD(runqueue, runqueue_clock);
  if (!EXTRA(scheduler.runqueue_clock_lag)) return clock;
  return clock - SCHEDULER_WORD(runqueue, runqueue_clock_lag);
}

CB_INLINE void read_ticks(__u64 task, __u64* ticks_ns) {
  bpf_probe_read_kernel(ticks_ns, 16, (void*)(task + EXTRA(scheduler.task_user_time)));
}

CB_INLINE void read_queue(__u64 task, struct cb_absence* absence, __u64 now_ns) {
  const __u64 queue = SCHEDULER_WORD(task + EXTRA(scheduler.task_entity), entity_queue);
  absence->queue = queue;
  absence->throttler = absence->runqueue_clock = absence->queue_read_ns = 0;
  if (SCHEDULER_INT(queue, queue_throttles)) {
    absence->runqueue_clock = clock_of_runqueue(queue);
    absence->throttle_clock = throttle_clock(queue, absence->runqueue_clock);
    if (EXTRA(names_culprits)) absence->throttler = find_throttler(task);
  } else {
    absence->throttle_clock = SCHEDULER_WORD(queue, queue_throttled_time);
    absence->queue_read_ns = now_ns;
  }
}

CB_INLINE void note_queued(__u64 task, struct cb_absence* absence, __u32 cpu, __u64 now_ns) {
  if (EXTRA(scheduler.entity_queue) &&
      (absence->cpu != cpu || now_ns - absence->queue_read_ns > CB_FRESH_NS)) {
    read_queue(task, absence, now_ns);
  }
  absence->cpu = cpu;
  absence->told_throttled_ns = 0;
  compiler_barrier();
  absence->queued_ns = now_ns;
}

// `task` is the current one. Returns 1 if it could have gone on.
CB_INLINE __u64 note_leaving(__u64 task, struct cb_absence* absence, __u64 was_preempted,
                             __u64 now_ns) {
  absence->left_ns = now_ns;
  absence->queued_ns = absence->is_for_io = 0;
  const __u32 state = (__u8)was_preempted ? 0 : OWN_INT(task, EXTRA(scheduler.task_state));
  absence->is_interruptible = state & TASK_INTERRUPTIBLE;
  if (state) return 0;
  note_queued(task, absence, bpf_get_smp_processor_id(), now_ns);
  return 1;
}

CB_INLINE __u64 throttled_so_far(const struct cb_absence* absence, __u64 end_ns) {
  // An idle CPU's clock stands still, so it is read only if the throttling began during the wait.
  const __u64 clock = absence->runqueue_clock
                          ? absence->runqueue_clock + (end_ns - absence->queued_ns)
                          : clock_of_runqueue(absence->queue);
  return throttle_clock(absence->queue, clock) - absence->throttle_clock;
}

CB_INLINE struct cb_spell spell_until(const struct cb_thread* thread, __u64 end_ns, int is_over) {
  const struct cb_absence* absence = &thread->absence;
  const __s64 from_ns = greater(greater(absence->left_ns, absence->told_ns),
                                greater(thread->born_ns, globals.delays_since_ns));
  const __s64 queued_ns = greater(
      lesser(choose(mask_if_positive(absence->queued_ns), absence->queued_ns, end_ns), end_ns),
      from_ns);
  struct cb_spell spell = {end_ns, queued_ns - from_ns, greater(end_ns - queued_ns, 0),
                           0,      absence->throttler,  absence->cpu};
  if (spell.waiting_ns < SHORTEST_THROTTLE_NS || !absence->queue) return spell;
  const __s64 throttled_ns =
      is_over ? SCHEDULER_WORD(absence->queue, queue_throttled_time) - absence->throttle_clock
              : throttled_so_far(absence, end_ns);
  spell.throttled_ns =
      lesser(greater(throttled_ns - absence->told_throttled_ns, 0), spell.waiting_ns);
  spell.waiting_ns -= spell.throttled_ns;
  return spell;
}

CB_INLINE void add_spell(struct cb_delays* sums, const struct cb_spell* spell, __u64 is_for_io) {
  sums->waiting_ns += spell->waiting_ns;
  sums->throttled_ns += spell->throttled_ns;
  sums->io_wait_ns += spell->asleep_ns & mask_if_positive(is_for_io);
  sums->sleeping_ns += spell->asleep_ns & ~mask_if_positive(is_for_io);
}

// Throttling is taken to come first, as a task that is let go must still wait for its turn.
// `task` is 0 for the current one.
CB_INLINE void blame_for_spell(__u64 task, const struct cb_spell* spell) {
  if (spell->throttled_ns) blame_quota(task ?: bpf_get_current_task(), spell);
  if (spell->waiting_ns) {
    blame_neighbours(spell->cpu, spell->end_ns - spell->waiting_ns, spell->end_ns);
  }
}
