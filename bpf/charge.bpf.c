// Charges time and counter deltas to the current task.
#include "counters.h"
#include "threads.h"

CB_MAP(task_rows_0, HASH, sizeof(struct cb_task_key), sizeof(struct cb_task_row), 0);
CB_MAP(task_rows_1, HASH, sizeof(struct cb_task_key), sizeof(struct cb_task_row), 0);

struct charge {
  struct cb_task_key key;
  __u64 switches;
  __u64 migrations;
};

// For a thread that did not fit the map. Global, so that it is verified apart.
__noinline int stranger_is_wanted(void) {
  return process_is_selected(0, current_pid()) &&
         (!settings.filter_cgroups || cgroup_is_selected());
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
static __always_inline struct cb_task_row* row_for_current_task(struct cb_cpu* cpu, int occasion,
                                                                struct charge* charge) {
  const __u32 cpu_id = bpf_get_smp_processor_id();
  const __u32 bank = occasion == CB_AT_EDGE ? !cpu->bank : cpu->bank;
  struct thread* thread = 0;
  charge->key.cpu = cpu_id;
  charge->switches = occasion == CB_SWITCHING_OUT;
  if (in_idle_task()) {
    if (settings.filter_tasks || settings.filter_cgroups) return 0;
  } else if ((thread = current_thread())) {
    const __u32 generation = task_generation;
    if (thread->generation != generation) {
      describe(cpu, thread, occasion);
      // Any other occasion may fall between the notice of a change and the change itself.
      if (occasion == CB_SWITCHING_OUT) thread->generation = generation;
    }
    charge->migrations = thread->last_cpu && thread->last_cpu != cpu_id + 1;
    thread->last_cpu = cpu_id + 1;
    if (thread->exiting) charge->switches = 0;  // perf does not count a task's last switches either
    if (!thread->wanted || occasion == CB_BEFORE_START) return 0;
    charge->key = thread->row;
    charge->key.cpu = settings.task_rows_per_cpu ? cpu_id : 0;
  } else {
    if (!stranger_is_wanted()) return 0;
    goto overflow;
  }
  struct cb_task_row* row = bank ? find_row(&task_rows_1, &charge->key, thread)
                                 : find_row(&task_rows_0, &charge->key, thread);
  if (row) return row;
overflow:
  cpu->totals.lost_keys++;
  return bank ? &cpu->task_overflow[1] : &cpu->task_overflow[0];
}

// Leaves the deltas in cpu->task_deltas. Global, so that its loop is verified once.
__noinline int read_task_counters(struct cb_cpu* cpu, __u64 span_ns) {
  if (!cpu) return 0;
  struct cb_task_count* delta = cpu->task_deltas;
  for_each_counter(index, settings.task_counters) {
    struct cb_task_count* last = &cpu->task_last[index];
    struct cb_count count = {};
    const int is_shared = settings.has_counter_times && settings.shared_counters >> index & 1;
    *delta = (struct cb_task_count){};
    if (is_shared ? read_count(cpu, index, &count) : read_value(cpu, index, &count.value)) {
      delta->value = advance(&last->value, count.value);
      delta->running_ns = is_shared ? advance(&last->running_ns, count.running_ns) : span_ns;
    }
    delta++;
  }
  return 0;
}

static __always_inline void charge_current_task(struct cb_cpu* cpu, int occasion) {
  const __u64 now = occasion == CB_AT_EDGE ? cpu->totals.time_ns : bpf_ktime_get_ns();
  struct charge charge = {};
  // Without a mark this is the baseline, and the deltas belong to nobody.
  struct cb_task_row* row =
      cpu->task_mark.time_ns ? row_for_current_task(cpu, occasion, &charge) : 0;
  cpu->totals.switches += charge.switches;
  cpu->totals.migrations += charge.migrations;
  const __u64 span_ns = advance(&cpu->task_mark.time_ns, now);
  const __u64 busy_ns = advance(&cpu->task_mark.busy_ns, busy_clock(cpu, now));
  const __u64 nmi_count = advance(&cpu->task_nmi_count, cpu->totals.nmi_count);
  const __u64 nmi_ns = advance(&cpu->task_nmi_ns, cpu->totals.nmi_ns);
  read_task_counters(cpu, span_ns);
  if (!row) return;
  row->last_ns = now;
  row->span_ns += span_ns;
  row->busy_ns += busy_ns;
  row->nmi_count += nmi_count;
  row->nmi_ns += nmi_ns;
  row->switches += charge.switches;
  row->migrations += charge.migrations;
  row->probe_cycles += probed_cycles(busy_ns, cpu->probe_rate);
  row->probe_ns += cpu->probe_rate ? busy_ns : 0;
#pragma nounroll
  for (__u32 i = 0; i < CB_MAX_COUNTERS && i < settings.task_counter_count; i++) {
    row->counters[i].value += cpu->task_deltas[i].value;
    row->counters[i].running_ns += cpu->task_deltas[i].running_ns;
  }
}

// At a switch the current task is still the outgoing one. The other hooks come here by a tail call.
SEC("raw_tp/sched_switch")
int on_switch(void* args) {
  struct cb_cpu* cpu = this_cpu_even_if_unselected();
  if (!cpu) return 0;
  const int occasion = cpu->occasion;
  if (occasion == CB_SWITCHING_OUT && !cpu->selected) return 0;
  cpu->occasion = CB_SWITCHING_OUT;
  if (occasion == CB_SWITCHING_OUT && !begin_update(cpu)) {
    cpu->totals.lost_reads++;
    return 0;
  }
  charge_current_task(cpu, occasion);
  if (occasion == CB_AT_EDGE) cpu->edge = cpu->totals;
  end_update(cpu);
  return CB_EDGE_DONE;
}
