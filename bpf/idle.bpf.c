// Accounts idle time. An interrupt that arrives in idle is busy time, though the kernel reports
// the end of idle only after it.
#include "idle.h"

static __always_inline void leave_idle(struct cb_cpu* cpu) {
  if (cpu->idle_clock & 1) set_idle(cpu, 0, bpf_ktime_get_ns());
}

// Does not return if it is.
static __always_inline void probe_if_due(void* context, struct cb_cpu* cpu, __u64 now) {
  if (busy_clock(cpu, now) - cpu->probe_mark.busy_ns >= CB_PROBE_EVERY_BUSY_NS ||
      now - cpu->probe_mark.time_ns >= CB_PROBE_EVERY_NS) {
    jump_to(context, cpu, CB_PROBE_PROGRAM);
  }
}

SEC("raw_tp/cpu_idle")
int on_cpu_idle(__u64* args) {
  struct cb_cpu* cpu = this_cpu();
  if (!cpu) return 0;
  const __u32 state = args[0];
  const int is_entering = state != (__u32)-1;
  // State 0 polls: it goes on after an interrupt, and says nothing of that.
  cpu->polling = state == 0;
  cpu->interrupt_depth = 0;
  if (!is_entering && !(cpu->idle_clock & 1)) return 0;
  const __u64 now = bpf_ktime_get_ns();
  set_idle(cpu, is_entering, now);
  if (is_entering) probe_if_due(args, cpu, now);
  return 0;
}

static __always_inline struct cb_cpu* enter_interrupt(void) {
  struct cb_cpu* cpu = this_cpu();
  if (!cpu) return 0;
  cpu->interrupt_depth++;
  leave_idle(cpu);
  return cpu;
}

static __always_inline struct cb_cpu* leave_interrupt(void) {
  struct cb_cpu* cpu = this_cpu();
  if (!cpu || !settings.idle_polls || !cpu->polling) return cpu;
  if (cpu->interrupt_depth) cpu->interrupt_depth--;
  if (!cpu->interrupt_depth && in_idle_task()) set_idle(cpu, 1, bpf_ktime_get_ns());
  return cpu;
}

SEC("raw_tp")
int on_irq_entry(void* args) {
  enter_interrupt();
  return 0;
}

SEC("raw_tp")
int on_irq_exit(void* args) {
  leave_interrupt();
  return 0;
}

// A busy CPU takes its tick anyway. Unlike local_timer_entry, this tracepoint fires for every
// kind of timer hardware, that of Hyper-V, Xen and arm64 included.
SEC("raw_tp/hrtimer_expire_entry")
int on_timer(__u64* args) {
  struct cb_cpu* cpu = enter_interrupt();
  if (!cpu || in_idle_task()) return 0;
  const __u64 now = bpf_ktime_get_ns();
  probe_if_due(args, cpu, now);
  // So that a long time slice follows changes of clock and cgroup.
  if (settings.charge_tasks && now - cpu->task_mark.time_ns >= CB_LONGEST_SLICE_NS &&
      begin_update(cpu)) {
    charge_and_end_update(args, cpu, CB_STILL_RUNNING);
  }
  return 0;
}

SEC("raw_tp/softirq_entry")
int on_soft_entry(void* args) {
  struct cb_cpu* cpu = enter_interrupt();
  if (cpu) cpu->in_softirq = 1;
  return 0;
}

SEC("raw_tp/softirq_exit")
int on_soft_exit(void* args) {
  struct cb_cpu* cpu = leave_interrupt();
  if (cpu) cpu->in_softirq = 0;
  return 0;
}
