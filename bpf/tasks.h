// Charges time and counter deltas to the current task.
#pragma once

#include "counters.h"
#include "identity.h"

CB_MAP(task_rows_0, HASH, sizeof(struct cb_task_key), sizeof(struct cb_task_row), 0);
CB_MAP(task_rows_1, HASH, sizeof(struct cb_task_key), sizeof(struct cb_task_row), 0);

// Grows whenever any task's cgroup or selection may have changed.
extern __u32 task_generation;

enum occasion { STILL_RUNNING, SWITCHING_OUT, MOVED_CGROUP };

// Starts a new row if the task's name, cgroup or ids have changed.
static __always_inline void describe(struct cb_cpu* cpu, struct thread* thread,
                                     enum occasion occasion) {
  if (thread->exiting) return;  // its ids may be gone already
  union {
    struct cb_identity who;
    __u64 words[sizeof(struct cb_identity) / 8];
  } now = {.who = thread->who};
  now.who.pid = current_pid();
  now.who.tid = current_tid();
  bpf_get_current_comm(now.who.comm, sizeof(now.who.comm));
  // The kernel announces a move afterwards, but the time so far belongs to the old cgroup.
  const int keep_cgroup = occasion == MOVED_CGROUP && thread->who.cgroup;
  if (!keep_cgroup) now.who.cgroup = current_cgroup();

  __u64 changes = 0;
#pragma unroll
  for (__u32 i = 0; i < sizeof(now) / 8; i++) changes |= now.words[i] ^ ((__u64*)&thread->who)[i];
  if (changes || !thread->row.identity) {
    thread->who = now.who;
    if (++cpu->last_identity == 0) cpu->last_identity = 1;
    thread->row.identity = cpu->last_identity;
    thread->row.identity_cpu = bpf_get_smp_processor_id();
  }
  if (keep_cgroup) return;
  const int selected = process_is_selected(thread, thread->who.pid);
  if (selected) thread->lineage = SELECTED;
  thread->wanted = selected && (!settings.filter_cgroups || cgroup_is_selected());
}

// Null if the map is full.
static __always_inline struct thread* current_thread(void) {
  const __u64 task = bpf_get_current_task();
  struct thread* thread = bpf_map_lookup_elem(&threads, &task);
  if (thread) return thread;
  bpf_map_update_elem(&threads, &task, zeros, BPF_NOEXIST);
  return bpf_map_lookup_elem(&threads, &task);
}

// A task runs on one CPU at a time, so its row needs no atomic operations.
static __always_inline struct cb_task_row* find_row(void* rows, struct cb_task_key* key,
                                                    const struct thread* thread) {
  struct cb_task_row* row = bpf_map_lookup_elem(rows, key);
  if (row) return row;
  bpf_map_update_elem(rows, key, zeros, BPF_NOEXIST);
  row = bpf_map_lookup_elem(rows, key);
  if (row && thread) row->who = thread->who;
  return row;
}

// Null if the filters leave the task out.
static __always_inline struct cb_task_row* row_for_current_task(struct cb_cpu* cpu,
                                                                enum occasion occasion,
                                                                __u64* switches,
                                                                __u64* migrations) {
  const __u32 cpu_id = bpf_get_smp_processor_id();
  const __u32 bank = cpu->bank & 1;
  struct cb_task_key key = {.cpu = cpu_id};
  struct thread* thread = 0;
  *switches = occasion == SWITCHING_OUT;
  if (in_idle_task()) {
    if (settings.filter_tasks || settings.filter_cgroups) return 0;
  } else if ((thread = current_thread())) {
    const __u32 generation = task_generation;
    if (thread->generation != generation) {
      describe(cpu, thread, occasion);
      // Any other occasion may fall between the notice of a change and the change itself.
      if (occasion == SWITCHING_OUT) thread->generation = generation;
    }
    *migrations = thread->last_cpu && thread->last_cpu != cpu_id + 1;
    thread->last_cpu = cpu_id + 1;
    if (thread->exiting) *switches = 0;  // perf does not count a task's last switches either
    if (!thread->wanted) return 0;
    key = thread->row;
    key.cpu = settings.task_rows_per_cpu ? cpu_id : 0;
  } else {
    if (!process_is_selected(0, current_pid())) return 0;
    if (settings.filter_cgroups && !cgroup_is_selected()) return 0;
    goto overflow;
  }
  struct cb_task_row* row =
      bank ? find_row(&task_rows_1, &key, thread) : find_row(&task_rows_0, &key, thread);
  if (row) return row;
overflow:
  cpu->totals.lost_keys++;
  return bank ? &cpu->task_overflow[1] : &cpu->task_overflow[0];
}

static __always_inline void charge_counters(struct cb_cpu* cpu, struct cb_task_row* row,
                                            __u64 span_ns) {
  for_each_counter(index, settings.task_counters) {
    struct cb_task_count* last = &cpu->task_last[index];
    struct cb_count count = {};
    __u64 running_ns = span_ns;
    if (settings.has_counter_times && settings.shared_counters >> index & 1) {
      if (!read_count(cpu, index, &count)) continue;
      running_ns = advance(&last->running_ns, count.running_ns);
    } else if (!read_value(cpu, index, &count.value)) {
      continue;
    }
    const __u64 delta = advance(&last->value, count.value);
    if (!row) continue;
    row->counters[index].value += delta;
    row->counters[index].running_ns += running_ns;
  }
}

// The caller holds begin_update.
static __always_inline void charge_current_task(struct cb_cpu* cpu, __u64 now,
                                                enum occasion occasion) {
  __u64 switches = 0;
  __u64 migrations = 0;
  // Without a mark this is the baseline, and the deltas belong to nobody.
  struct cb_task_row* row =
      cpu->task_mark.time_ns ? row_for_current_task(cpu, occasion, &switches, &migrations) : 0;
  cpu->totals.switches += switches;
  cpu->totals.migrations += migrations;
  const __u64 span_ns = advance(&cpu->task_mark.time_ns, now);
  const __u64 busy_ns = advance(&cpu->task_mark.busy_ns, busy_clock(cpu, now));
  const __u64 nmi_count = advance(&cpu->task_nmi_count, cpu->totals.nmi_count);
  const __u64 nmi_ns = advance(&cpu->task_nmi_ns, cpu->totals.nmi_ns);
  charge_counters(cpu, row, span_ns);
  if (!row) return;
  row->last_ns = now;
  row->span_ns += span_ns;
  row->busy_ns += busy_ns;
  row->nmi_count += nmi_count;
  row->nmi_ns += nmi_ns;
  row->switches += switches;
  row->migrations += migrations;
  row->probe_cycles += probed_cycles(busy_ns, cpu->probe_rate);
  row->probe_ns += cpu->probe_rate ? busy_ns : 0;
}
