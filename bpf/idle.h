// The idle clock, and the decision to run the periodic work.
#pragma once

#include "counters.h"

enum {
  PROBE_EVERY_BUSY_NS = 10 * 1000 * 1000,
  PROBE_EVERY_NS = 100 * 1000 * 1000,
};

static __always_inline void set_idle(struct cb_cpu* cpu, int idle, __u64 now) {
  stopwatch_set(&cpu->idle_clock, now, idle);
  __u64 cycles = 0;
  if (drops_idle_cycles(cpu) && read_raw_value(CB_CYCLES, &cycles)) {
    stopwatch_set(&cpu->idle_cycles, cycles, idle);
  }
}

static __always_inline void leave_idle(struct cb_cpu* cpu) {
  if (cpu->idle_clock & 1) set_idle(cpu, 0, bpf_ktime_get_ns());
}

// Does not return if the work is due. A tail call lets the verifier check the long probe once.
static __always_inline void run_periodic_work_if_due(void* context, struct cb_cpu* cpu, __u64 now) {
  if (busy_clock(cpu, now) - cpu->probe_due_mark.busy_ns >= PROBE_EVERY_BUSY_NS ||
      now - cpu->probe_due_mark.time_ns >= PROBE_EVERY_NS) {
    bpf_tail_call(context, &periodic_work, 0);
  }
}

// Brings the probe's cycle count up to date, as if it were a hardware counter.
static __always_inline void count_probed_cycles(struct cb_cpu* cpu, __u64 busy) {
  const __u64 busy_ns = advance(&cpu->probe_counted_busy_ns, busy);
  if (!cpu->probe_rate) return;
  cpu->totals.probe_cycles += probed_cycles(busy_ns, cpu->probe_rate);
  cpu->totals.probe_ns += busy_ns;
}
