// Ends a window on one CPU. The loader runs it there, so all of a CPU's figures share one instant.
#include "idle.h"

// An empty slot fails too. Trying it costs less than verifying a test for it.
static __always_inline void sum_counters(struct cb_cpu* cpu) {
  const __u64 slots = settings.counter_slots;
  __u64 failed = 0;
  __u64 fallen = 0;
#pragma nounroll
  for (__u64 index = 0; index < slots && index < CB_MAX_COUNTERS; index++) {
    struct cb_count count = {};
    if (!read_count(cpu, index, &count)) {
      failed |= 1ULL << index;
      continue;
    }
    fallen |= (count.value - cpu->counters_last[index]) >> 63 << index;
    count.value = cpu->counters[index].value + advance(&cpu->counters_last[index], count.value);
    cpu->counters[index] = count;
  }
  cpu->failed_counters = failed;
  cpu->fallen_counters = fallen;
}

// Arguments: the bank to fill from now on; whether the counters are new, and need a baseline.
SEC("raw_tp")
int edge(__u64* args) {
  struct cb_cpu* cpu = this_cpu_even_if_unselected();
  if (!cpu || !begin_update(cpu)) return CB_EDGE_RETRY;
  const int rebase = args[1] != 0;
  if (rebase || !cpu->selected) cpu->task_mark.time_ns = 0;
  if (rebase) {
    cpu->idle_cycles = 0;
    cpu->interrupt_depth = 0;
    cpu->sample_mark.time_ns = 0;
    cpu->selected = 1;
  }
  const __u64 now = bpf_ktime_get_ns();
  // A CPU that polls goes on after this interrupt without a word. One that sleeps wakes up.
  if (rebase) cpu->polling = settings.idle_polls && in_idle_task();
  if (rebase || !cpu->polling) set_idle(cpu, cpu->polling, now);
  sum_counters(cpu);
  cpu->totals.time_ns = now;
  cpu->totals.busy_ns = busy_clock(cpu, now);
  count_probed_cycles(cpu, cpu->totals.busy_ns);
  cpu->bank = args[0];
  compiler_barrier();
  cpu->edge = cpu->totals;
  if (settings.charge_tasks) {
    cpu->edge_is_pending = 1;
    charge_and_end_update(args, cpu, CB_STILL_RUNNING);
    return CB_EDGE_RETRY;
  }
  end_update(cpu);
  return CB_EDGE_DONE;
}
