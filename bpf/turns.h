// The switch hook's share of timing delays.
#pragma once

#include "absences.h"

CB_INLINE __u64 take_growth(__u64* charged, __u64 total) {
  const __u64 growth = total - *charged;
  *charged = total;
  return growth;
}

// The absence before a slice is charged at the end of the slice, when the task is known by name.
CB_INLINE void end_absence(struct cb_thread* thread, __u64 switched_in_ns,
                           struct cb_turn_delays* delays) {
  struct cb_absence* absence = &thread->absence;
  if (switched_in_ns <= absence->told_ns || !globals.delays_since_ns) return;
  const struct cb_spell spell = spell_until(thread, switched_in_ns, 1);
  add_spell(&delays->sums, &spell, absence->is_for_io);
  const __s64 whole_wait_ns =
      switched_in_ns - absence->queued_ns - absence->told_throttled_ns - spell.throttled_ns;
  delays->wait_bucket =
      bucket_of((__u32)lesser(greater(whole_wait_ns, 0), 0xffffffff)) >> CB_WAIT_BUCKET_SHIFT;
  delays->waits = one_if_positive(absence->queued_ns);
  delays->spell = spell;
}

CB_INLINE void take_ticks(__u64 task, struct cb_absence* absence, struct cb_delays* sums) {
  __u64 ticks_ns[2];
  read_ticks(task, ticks_ns);
  const __u64 has_ticks = mask_if_positive(absence->has_ticks);
  sums->user_ticks_ns = take_growth(&absence->ticks_ns[0], ticks_ns[0]) & has_ticks;
  sums->system_ticks_ns = take_growth(&absence->ticks_ns[1], ticks_ns[1]) & has_ticks;
  absence->has_ticks = 1;
}

CB_INLINE void add_delays(struct cb_delay_row* row, const struct cb_turn_delays* delays) {
#pragma unroll
  for (__u32 i = 0; i < sizeof(row->sums) / sizeof(__u64); i++) {
    ((__u64*)&row->sums)[i] += ((const __u64*)&delays->sums)[i];
  }
  __u64 bucket = delays->wait_bucket;
  make_opaque(bucket);
  if (bucket < CB_WAIT_BUCKETS) row->waits[bucket] += delays->waits;
}

// `thread` is null for the idle task. The result is left in the map, of which the verifier
// remembers nothing, so that the many ways through here end in one state.
CB_INLINE void end_turn(const volatile __u64* args, __u64 task, struct cb_thread* thread,
                        const struct cb_identity* who, __u64 switched_in_ns, __u64 now_ns,
                        struct cb_delay_cpu* cpu) {
  struct cb_turn_delays* delays = &cpu->latest;
  *delays = (struct cb_turn_delays){
      {.irq_ns = take_growth(&cpu->charged_irq_ns, volatile_word(cpu->hard.ns)),
       .softirq_ns = take_growth(&cpu->charged_softirq_ns, volatile_word(cpu->soft.ns)),
       .own_softirq_ns = take_growth(&cpu->charged_own_softirq_ns, cpu->soft.own_ns)}};
  if (thread) {
    if (is_wanted(who)) end_absence(thread, switched_in_ns, delays);
    struct cb_absence* absence = &thread->absence;
    // A tick is an interrupt. Where we see none, a long slice catches up.
    if (delays->sums.irq_ns || !absence->has_ticks || now_ns - switched_in_ns > CB_FRESH_NS) {
      take_ticks(task, absence, &delays->sums);
    }
    absence->told_ns = now_ns;
    if (args[1]) delays->sums.involuntary_switches = note_leaving(task, absence, args[0], now_ns);
  }

  if (!EXTRA(names_culprits)) return;
  struct cb_turn* turn = turn_at(cpu, cpu->turn_count);
  turn->end_ns = now_ns;
  turn->who.kind = CB_IDLE_CPU - one_if_positive(who->key.pid ^ CB_IDLE_PID);
  turn->who.is_own = is_wanted(who);
  turn->who.cpu = bpf_get_smp_processor_id();
  turn->who.cgroup = who->key.cgroup;
  __builtin_memcpy(__builtin_assume_aligned(turn->who.comm, 8),
                   __builtin_assume_aligned(who->key.comm, 8), CB_COMM_SIZE);
  cpu->running_task = choose(mask_if_different(args[1], 0), args[2], task);
}

// This is long, so it comes last in the hook, where the verifier has forgotten all else.
CB_INLINE void blame_for_turn(void) {
  struct cb_delay_cpu* cpu = entry_of_this_cpu(&delay_cpus);
  if (!cpu) return;
  blame_for_spell(0, &cpu->latest.spell);
  compiler_barrier();
  volatile_word(cpu->turn_count) = cpu->turn_count + 1;
}

// On a CPU that is not measured. What the task did there is nobody's loss.
CB_INLINE void end_unmeasured_turn(const volatile __u64* args) {
  struct cb_thread* thread = args[1] && !in_idle_task() ? enlist_thread(args[1]) : 0;
  if (!thread) return;
  thread->absence.has_ticks = 0;
  note_leaving(args[1], &thread->absence, args[0], bpf_ktime_get_ns());
}
