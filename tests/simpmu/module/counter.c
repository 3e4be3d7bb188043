// SPDX-License-Identifier: GPL-2.0
// Keeps one event's count from a register that wraps. hw.event_base holds the register's mask.
#include "simpmu.h"

static u64 read_register(const struct perf_event* event) {
  struct clock clock;
  clock_read(&clock);
  return sim_pmu_of(event->pmu)->count(event, &clock) & event->hw.event_base;
}

void counter_read(struct perf_event* event) {
  struct hw_perf_event* hw = &event->hw;
  u64 before, now;
  if (hw->state & PERF_HES_UPTODATE) return;
  do {
    before = local64_read(&hw->prev_count);
    now = read_register(event);
  } while (local64_cmpxchg(&hw->prev_count, before, now) != before);
  const u64 counted = (now - before) & hw->event_base;
  local64_add(counted, &event->count);
  local64_sub(counted, &hw->period_left);
}

// Begins the next period, if this one is over.
void counter_reload(struct perf_event* event) {
  struct hw_perf_event* hw = &event->hw;
  const s64 left = local64_read(&hw->period_left), period = hw->sample_period;
  if (left > 0) return;
  if (is_sampling_event(event)) this_cpu_add(tallies[MISSED], -left / period);
  local64_set(&hw->period_left, left <= -period ? period : left + period);
  hw->last_period = period;
}

void counter_start(struct perf_event* event, int flags) {
  local64_set(&event->hw.prev_count, read_register(event));
  counter_reload(event);
  barrier();
  event->hw.state = 0;
  if (event->hw.sample_period) overflow_arm();
}

void counter_stop(struct perf_event* event, int flags) {
  event->hw.state |= PERF_HES_STOPPED;
  barrier();
  counter_read(event);
  event->hw.state |= PERF_HES_UPTODATE;
}
