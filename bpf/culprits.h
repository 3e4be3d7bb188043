// Blames lost time on a quota, on the tasks that held the CPU, or on an interrupt.
#pragma once

#include "identity.h"

extern struct map delay_cpus;              // struct cb_delay_cpu
extern struct map culprits_0, culprits_1;  // struct cb_culprit, by struct cb_culprit_key

#define SCHEDULER_WORD(base, member) word_at((base) + EXTRA(scheduler.member))
#define SCHEDULER_INT(base, member) int_at((base) + EXTRA(scheduler.member))

enum { POINTS_PER_WAIT = 4, MAX_QUOTA_DEPTH = 12 };

// What finds no room has no culprit, which the report shows as the rest.
CB_INLINE void blame(const struct cb_culprit_key* key, __u64 ns, __u64 sampled_ns) {
  struct map* culprits = volatile_word(globals.culprit_bank) ? &culprits_1 : &culprits_0;
  struct cb_culprit* culprit = bpf_map_lookup_elem(culprits, key);
  if (!culprit) {
    bpf_map_update_elem(culprits, key, &globals.zeros, BPF_NOEXIST);
    culprit = bpf_map_lookup_elem(culprits, key);
    if (!culprit) return;
  }
  add_atomically(&culprit->ns, ns);
  if (sampled_ns) add_atomically(&culprit->sampled_ns, sampled_ns);
}

// The outermost run queue of the task that is throttled now. Failing that, the innermost whose
// quota has ever been spent.
CB_INLINE __u64 find_throttler(__u64 task) {
  __u64 entity = task + EXTRA(scheduler.task_entity);
  __u64 found = 0;
#pragma nounroll
  for (int depth = 0; depth < MAX_QUOTA_DEPTH && entity; depth++) {
    const __u64 queue = SCHEDULER_WORD(entity, entity_queue);
    const __u64 is_throttled = mask_if_positive(SCHEDULER_INT(queue, queue_throttles));
    const __u64 was_throttled = mask_if_positive(
        SCHEDULER_INT(SCHEDULER_WORD(queue, queue_group), group_throttled_periods));
    const __u64 has_quota = mask_if_positive(SCHEDULER_INT(queue, queue_has_quota));
    found = choose(has_quota & (is_throttled | (was_throttled & ~mask_if_different(found, 0))),
                   queue, found);
    entity = SCHEDULER_WORD(entity, entity_parent);
  }
  return found;
}

CB_INLINE void blame_quota(__u64 task, const struct cb_spell* spell) {
  const __u64 group = SCHEDULER_WORD(spell->throttler ?: find_throttler(task), queue_group);
  const struct cb_culprit_key key = {.kind = CB_QUOTA,
                                     .cpu = spell->cpu,
                                     .cgroup = cgroup_key(SCHEDULER_WORD(group, group_cgroup)),
                                     .quota_and_period_ns = {SCHEDULER_WORD(group, group_quota),
                                                             SCHEDULER_WORD(group, group_period)}};
  if (group) blame(&key, spell->throttled_ns, 0);
}

CB_INLINE struct cb_turn* turn_at(struct cb_delay_cpu* cpu, __u64 number) {
  number %= CB_TURNS;
  make_opaque(number);
  return &cpu->turns[number % CB_TURNS];
}

// The task whose turn is not over yet, on another CPU.
CB_INLINE void describe_holder(const struct cb_delay_cpu* cpu, __u32 id,
                               struct cb_culprit_key* key) {
  const __u64 task = cpu->running_task;
  *key = (struct cb_culprit_key){.kind = CB_IDLE_CPU, .cpu = id};
  if (!INT(task, task_tgid)) return;
  key->kind = CB_NEIGHBOUR;
  bpf_probe_read_kernel_str(key->comm, sizeof(key->comm),
                            (void*)(task + settings.offsets.task_comm));
  if (EXTRA(key_parts) & CB_BY_CGROUP) key->cgroup = deepest_cgroup(task, 0);
  const struct cb_thread* thread = thread_at(task);
  if (thread) key->is_own = is_wanted(&thread->who);
}

// The number of the first turn that ended after `ns`, among those that no writer is near.
CB_INLINE __u64 find_turn(struct cb_delay_cpu* cpu, __u64 count, __u64 ns) {
  __u64 found = count;
#pragma unroll
  for (int step = CB_TURNS / 4; step; step /= 2) {
    found -= step * one_if_positive(turn_at(cpu, found - step)->end_ns - ns);
  }
  return found;
}

// A wait within one turn is that task's doing. A longer one is shared among those that ran at a
// few random instants of it, which is right on average and costs the same however many ran.
CB_INLINE void blame_neighbours(__u32 id, __u64 from_ns, __u64 to_ns) {
  struct cb_delay_cpu* cpu = bpf_map_lookup_elem(&delay_cpus, &id);
  if (!cpu) return;
  const __u64 count = volatile_word(cpu->turn_count);
  const struct cb_turn* latest = turn_at(cpu, count - 1);
  if (latest->end_ns >= to_ns && turn_at(cpu, count - 2)->end_ns <= from_ns) {
    blame(&latest->who, to_ns - from_ns, 0);
    return;
  }
  struct cb_culprit_key holder = {};
  if (latest->end_ns < to_ns) describe_holder(cpu, id, &holder);
  const __u64 part_ns = (to_ns - from_ns) / POINTS_PER_WAIT;
  const __u64 sampled_ns = part_ns & mask_if_positive(latest->end_ns - from_ns);
  __u64 instant_ns = from_ns + (part_ns * (__u16)bpf_get_prandom_u32() >> 16);
#pragma nounroll
  for (int point = 0; point < POINTS_PER_WAIT; point++, instant_ns += part_ns) {
    const __u64 number = find_turn(cpu, count, instant_ns);
    const struct cb_culprit_key key = number == count ? holder : turn_at(cpu, number)->who;
    if (turn_at(cpu, number - 1)->end_ns <= instant_ns) blame(&key, part_ns, sampled_ns);
  }
}
