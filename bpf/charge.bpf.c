// Charges time and counter deltas to the current task.
#include "counters.h"
#include "threads.h"

CB_MAP(task_rows_0, HASH, sizeof(struct cb_task_key), sizeof(struct cb_task_row), 0);
CB_MAP(task_rows_1, HASH, sizeof(struct cb_task_key), sizeof(struct cb_task_row), 0);

#define for_each_task_counter(i)        \
  _Pragma("nounroll") for (__u64 i = 0; \
                           (i) < CB_MAX_COUNTERS && (i) < settings.task_counter_count; (i)++)

enum { LONGEST_WAKE_UP_NS = 100 * 1000 };

struct charge {
  struct cb_task_key key;
  __u64 switches;
  __u64 migrations;
  __u64 leaves_idle;
};

enum destination { NOWHERE, OWN_ROW, OVERFLOW_ROW };

// Where the time of a task goes that has no entry, and cannot get one. Rare paths are global
// functions, so that each is verified once and apart. The usual path is inline, as a return can
// cost 10 ns.
__noinline int place_stranger(void) {
  const int wanted =
      process_is_selected(0, current_pid()) && (!settings.filter_cgroups || cgroup_is_selected());
  return wanted ? OVERFLOW_ROW : NOWHERE;
}

// Gives the current task an entry, or notes that it is the idle task, which needs none.
__noinline int meet_task(struct cb_cpu* cpu) {
  if (!cpu) return 0;
  if (in_idle_task()) {
    cpu->idle_task = bpf_get_current_task();
  } else {
    current_thread();
  }
  return 0;
}

__noinline int start_row(struct cb_task_key* given_key, int bank) {
  if (!given_key) return 0;
  const struct cb_task_key key = *given_key;  // older kernels take a key only from the stack
  void* rows = bank ? (void*)&task_rows_1 : (void*)&task_rows_0;
  if (bpf_map_update_elem(rows, &key, zeros, BPF_NOEXIST) || !key.identity) return 0;
  const __u64 task = bpf_get_current_task();
  const struct thread* thread = bpf_map_lookup_elem(&threads, &task);
  struct cb_task_row* row = bpf_map_lookup_elem(rows, &key);
  if (row && thread) row->who = thread->who;
  return 0;
}

static __always_inline enum destination choose_key(struct cb_cpu* cpu, int occasion,
                                                   struct charge* charge) {
  const __u32 cpu_id = bpf_get_smp_processor_id();
  const __u64 task = bpf_get_current_task();
  struct thread* thread = task == cpu->idle_task ? 0 : bpf_map_lookup_elem(&threads, &task);
  if (!thread && task != cpu->idle_task) {
    meet_task(cpu);
    thread = bpf_map_lookup_elem(&threads, &task);
  }
  charge->switches = 1 & ~mask_if_positive(occasion);
  if (!thread) {
    charge->key.cpu = cpu_id;
    if (task != cpu->idle_task) return place_stranger();
    charge->leaves_idle = charge->switches;
    return settings.filter_tasks || settings.filter_cgroups ? NOWHERE : OWN_ROW;
  }
  const __u32 generation = task_generation;
  if (thread->generation != generation) {
    describe(cpu, thread, occasion);
    // Any other occasion may fall between the notice of a change and the change itself.
    thread->generation = generation * charge->switches;
  }
  charge->migrations =
      1 & mask_if_positive(thread->last_cpu) & mask_if_positive(thread->last_cpu ^ (cpu_id + 1));
  thread->last_cpu = cpu_id + 1;
  charge->switches &= ~(__u64)thread->exiting;  // perf does not count a task's last switches either
  charge->key = thread->row;
  charge->key.cpu = settings.task_rows_per_cpu ? cpu_id : 0;
  return thread->wanted && occasion != CB_BEFORE_START ? OWN_ROW : NOWHERE;
}

// A task runs on one CPU at a time, so its row needs no atomic operations.
static __always_inline struct cb_task_row* find_row(void* rows, struct cb_task_key* key, int bank) {
  struct cb_task_row* row = bpf_map_lookup_elem(rows, key);
  if (row) return row;
  start_row(key, bank);
  return bpf_map_lookup_elem(rows, key);
}

// Null if the filters leave the task out.
static __always_inline struct cb_task_row* row_for_current_task(struct cb_cpu* cpu, int occasion,
                                                                struct charge* charge) {
  const enum destination destination = choose_key(cpu, occasion, charge);
  if (destination == NOWHERE) return 0;
  const __u64 bank = (cpu->bank ^ cpu->edge_is_pending) & 1;  // an edge has flipped it already
  if (destination == OWN_ROW) {
    struct cb_task_row* row =
        bank ? find_row(&task_rows_1, &charge->key, 1) : find_row(&task_rows_0, &charge->key, 0);
    if (row) return row;
  }
  cpu->totals.lost_keys++;
  return &cpu->task_overflow[bank];
}

// Unlike advance(), it never goes back, whatever a preempted hook read before it was preempted.
static __always_inline __u64 catch_up(__u64* last, __u64 now) {
  __u64 delta = now - *last;
  delta &= mask_if_positive(delta);
  *last += delta;
  return delta;
}

static __always_inline void read_task_counter(struct cb_cpu* cpu, __u64 position, __u64 span_ns) {
  struct cb_task_count* last = &cpu->task_last[position];
  struct cb_task_count* delta = &cpu->task_deltas[position];
  const __u32 index = settings.task_counters[position];
  const int is_shared = settings.has_counter_times && settings.shared_counters >> index & 1;
  struct cb_count count = {};
  *delta = (struct cb_task_count){};
  if (is_shared ? read_count(cpu, index, &count) : read_value(cpu, index, &count.value)) {
    delta->value = advance(&last->value, count.value);
    delta->running_ns = is_shared ? advance(&last->running_ns, count.running_ns) : span_ns;
  }
}

// Like the kernel, bill a task for waking its CPU. Any longer work was not for its sake alone.
// Returns how much of the idle task's slice is left to the next task.
__noinline int hand_over_wake_up(struct cb_cpu* cpu, __u64 slice_ns) {
  if (!cpu) return 0;
  __u64 waking_ns = cpu->task_mark.busy_ns - cpu->woke_at_busy_ns;
  if (waking_ns > slice_ns) waking_ns = slice_ns;
  if (waking_ns > LONGEST_WAKE_UP_NS) waking_ns = LONGEST_WAKE_UP_NS;
  cpu->task_mark.busy_ns -= waking_ns;
  return (int)waking_ns;
}

static __always_inline void charge_current_task(struct cb_cpu* cpu, int occasion) {
  const __u64 now = cpu->edge_is_pending ? cpu->totals.time_ns : bpf_ktime_get_ns();
  const int is_baseline = !cpu->task_mark.time_ns;  // its deltas belong to nobody
  const __u64 span_ns = catch_up(&cpu->task_mark.time_ns, now);
  __u64 busy_ns = catch_up(&cpu->task_mark.busy_ns, busy_clock(cpu, now));
  const __u64 nmi_count = catch_up(&cpu->task_nmi_count, cpu->totals.nmi_count);
  const __u64 nmi_ns = catch_up(&cpu->task_nmi_ns, cpu->totals.nmi_ns);
  for_each_task_counter(i) read_task_counter(cpu, i, span_ns);
  if (is_baseline) return;
  struct charge charge = {};
  struct cb_task_row* row = row_for_current_task(cpu, occasion, &charge);
  if (charge.leaves_idle) busy_ns -= hand_over_wake_up(cpu, busy_ns);
  cpu->totals.switches += charge.switches;
  cpu->totals.migrations += charge.migrations;
  if (!row) return;
  row->last_ns = now;
  row->span_ns += span_ns;
  row->busy_ns += busy_ns;
  row->nmi_count += nmi_count;
  row->nmi_ns += nmi_ns;
  row->switches += charge.switches;
  row->migrations += charge.migrations;
  row->probe_cycles += probed_cycles(busy_ns, cpu->probe_rate);
  row->probe_ns += busy_ns & mask_if_positive(cpu->probe_rate);
  for_each_task_counter(i) {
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
  if (occasion == CB_SWITCHING_OUT) {
    if (!cpu->selected) return 0;
    // From Linux 7.0 a hook can be preempted. A switch cannot wait for it, so it takes over.
    cpu->totals.lost_reads += cpu->updating;
    cpu->updating = 1;
  }
  cpu->occasion = CB_SWITCHING_OUT;
  charge_current_task(cpu, occasion);
  if (cpu->edge_is_pending) {
    cpu->edge = cpu->totals;
    cpu->edge_is_pending = 0;
  }
  end_update(cpu);
  return CB_EDGE_DONE;
}
