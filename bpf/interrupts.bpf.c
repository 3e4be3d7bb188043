// Times hard interrupts and softirqs. Each leaves out what interrupted it in turn.
#include "culprits.h"

enum { KERNEL_THREAD = 0x200000 };

CB_INLINE __u64 clock_outside(const struct cb_cpu* cpu, const struct cb_delay_cpu* delays,
                              int is_soft) {
  // What comes between these reads is left out of neither end, or of both.
  const __u64 inner_ns =
      volatile_word(cpu->nmis.ns) + (is_soft ? volatile_word(delays->hard.ns) : 0);
  return bpf_ktime_get_ns() - inner_ns;
}

CB_INLINE int enter_interruption(enum cb_culprit_kind kind, __u32 number) {
  const struct cb_cpu* cpu = this_cpu();
  struct cb_delay_cpu* delays = entry_of_this_cpu(&delay_cpus);
  if (!cpu || !delays) return 0;
  struct cb_interruptions* level = kind == CB_SOFTIRQ ? &delays->soft : &delays->hard;
  level->kind = kind;
  level->number = number;
  level->entered_ns = clock_outside(cpu, delays, kind == CB_SOFTIRQ);
  return 0;
}

CB_INLINE int current_task_is_wanted(void) {
  if (in_idle_task()) return 0;
  if (!settings.filter_tasks && !EXTRA(filter_cgroups)) return 1;
  const struct cb_thread* thread = thread_at(bpf_get_current_task());
  if (thread && thread->generation == (__u32)globals.generation) return is_wanted(&thread->who);
  struct cb_identity who;
  describe(&who);
  return is_wanted(&who);
}

CB_INLINE int leave_interruption(int is_soft) {
  const struct cb_cpu* cpu = this_cpu();
  struct cb_delay_cpu* delays = entry_of_this_cpu(&delay_cpus);
  if (!cpu || !delays) return 0;
  struct cb_interruptions* level = is_soft ? &delays->soft : &delays->hard;
  const __u64 entered_ns = level->entered_ns;
  level->entered_ns = 0;
  if (!entered_ns || !globals.delays_since_ns) return 0;
  const __u64 ns = greater(clock_outside(cpu, delays, is_soft) - entered_ns, 0);
  volatile_word(level->ns) = level->ns + ns;
  if (is_soft && OWN_INT(bpf_get_current_task(), EXTRA(scheduler.task_flags)) & KERNEL_THREAD) {
    level->own_ns += ns;
  } else if (EXTRA(names_culprits) && current_task_is_wanted()) {
    const struct cb_culprit_key key = {
        .kind = level->kind, .cpu = bpf_get_smp_processor_id(), .number = level->number};
    blame(&key, ns, 0);
  }
  return 0;
}

HOOK(time_device)(__u64* args) { return enter_interruption(CB_DEVICE, args[0]); }

HOOK(time_vector)(__u64* args) { return enter_interruption(CB_VECTOR, args[0]); }

HOOK(time_softirq)(__u64* args) { return enter_interruption(CB_SOFTIRQ, args[0]); }

HOOK(end_irq)(void* args) { return leave_interruption(0); }

HOOK(end_softirq)(void* args) { return leave_interruption(1); }
