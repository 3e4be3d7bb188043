// Accounts idle time, where no counter tells it. An interrupt that arrives in idle is busy time,
// though the kernel reports the end of idle only after it.
#include "clocks.h"

// `running` is all ones or 0.
CB_INLINE void stopwatch_set(__u64* watch, __u64 clock, __u64 running) {
  volatile_word(*watch) = (stopwatch_read(watch, clock) - (clock & running)) << 1 | (running & 1);
}

CB_INLINE void set_idle(struct cb_cpu* cpu, __u64 is_idle) {
  if (!((cpu->idle.clock ^ is_idle) & 1)) return;
  stopwatch_set(&cpu->idle.clock, bpf_ktime_get_ns(), is_idle);
  struct cb_count cycles;
  if (drops_idle_cycles(cpu) && !read_event(settings.cycles_slot, &cycles, 0)) {
    stopwatch_set(&cpu->idle.cycles, cycles.value, is_idle);
  }
}

HOOK(on_cpu_idle)(__u64* args) {
  struct cb_cpu* cpu = this_cpu();
  if (!cpu) return 0;
  const __s32 state = args[0];  // -1 when idle ends
  cpu->idle.sleeps = state;     // state 0 polls
  cpu->idle.interrupt_depth = 0;
  set_idle(cpu, ~cb_mask_if_negative(state));
  return 0;
}

HOOK(on_irq_entry)(void* args) {
  struct cb_cpu* cpu = this_cpu();
  if (!cpu) return 0;
  if (EXTRA(idle_polls)) cpu->idle.interrupt_depth++;
  set_idle(cpu, 0);
  return 0;
}

// A CPU that polls goes on after an interrupt, and the kernel says nothing of that.
HOOK(on_irq_exit)(void* args) {
  struct cb_cpu* cpu = this_cpu();
  if (!cpu || cpu->idle.sleeps) return 0;
  if (cpu->idle.interrupt_depth) cpu->idle.interrupt_depth--;
  if (!cpu->idle.interrupt_depth && in_idle_task()) set_idle(cpu, ~0ULL);
  return 0;
}
