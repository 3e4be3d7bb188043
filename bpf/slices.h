// A slice is what a task has run since it was last charged.
#pragma once

#include "clocks.h"
#include "identity.h"

extern struct map task_cpus;  // struct cb_task_cpu

// All ones if `cut` was made in this slice.
CB_INLINE __u64 mask_if_cut(__u64 cut, __u64 slice) { return ~mask_if_different(cut >> 1, slice); }

CB_INLINE struct cb_mark* mark_at(struct cb_task_cpu* tasks, __u64 index) {
  make_opaque(index);
  return &tasks->marks[index & 3];
}

CB_INLINE struct cb_mark* start_of_slice(struct cb_task_cpu* tasks, __u64 slice, __u64 cut) {
  return mark_at(tasks, choose(mask_if_cut(cut, slice), 2 | cut, slice & 1));
}

CB_INLINE __s64 growth_of(const struct cb_mark* from, const struct cb_mark* to,
                          enum cb_clock clock) {
  return to->reading.clocks[clock] - from->reading.clocks[clock];
}

CB_INLINE void advance_clock(const struct cb_mark* from, struct cb_mark* to, enum cb_clock clock,
                             __u64 amount) {
  to->reading.clocks[clock] = from->reading.clocks[clock] + amount;
}

// Makes `to` the end of a slice of a task that goes on running. `ran_ns` is 0 for the idle task.
CB_INLINE void continue_task(const struct cb_mark* from, struct cb_mark* to, __u64 ran_ns,
                             __u64 billed_ns) {
  to->billed_in_turn_ns = from->billed_in_turn_ns + billed_ns;
  to->switched_in_ns = from->switched_in_ns;
  advance_clock(from, to, CB_SWITCHES, 0);
  advance_clock(from, to, CB_MIGRATIONS, 0);
  advance_clock(from, to, CB_BILLED, billed_ns);
  if (!EXTRA(early_ns)) return;
  const __s64 early_left_ns =
      from->switched_in_ns + EXTRA(early_ns) - from->reading.clocks[CB_SPAN];
  advance_clock(from, to, CB_IN_TASKS, ran_ns);
  advance_clock(from, to, CB_EARLY, lesser(ran_ns, greater(early_left_ns, 0)));
}

CB_INLINE void clear_sums(struct cb_reading* sums) {
#pragma unroll
  for (int i = 0; i < CB_CLOCKS; i++) volatile_word(sums->clocks[i]) = 0;
  sums->failed = 0;
  cb_for_each_counter(i, settings.hot_counter_count) {
    volatile_word(sums->counters[i].value) = 0;
    volatile_word(sums->counters[i].stopped_ns) = 0;
  }
}
