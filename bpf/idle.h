// The idle clock, and the cycle count that the clock probe derives from it.
#pragma once

#include "counters.h"

static __always_inline void set_idle(struct cb_cpu* cpu, int idle, __u64 now) {
  stopwatch_set(&cpu->idle_clock, now, idle);
  if (settings.charge_tasks) cpu->woke_at_busy_ns = busy_clock(cpu, now);
  __u64 cycles = 0;
  if (drops_idle_cycles(cpu) && read_raw_value(CB_CYCLES, &cycles)) {
    stopwatch_set(&cpu->idle_cycles, cycles, idle);
  }
}

// Brings the probe's cycle count up to date, as if it were a hardware counter.
static __always_inline void count_probed_cycles(struct cb_cpu* cpu, __u64 busy) {
  const __u64 busy_ns = advance(&cpu->probe_counted_busy_ns, busy);
  cpu->totals.probe_cycles += probed_cycles(busy_ns, cpu->probe_rate);
  cpu->totals.probe_ns += busy_ns & mask_if_positive(cpu->probe_rate);
}
