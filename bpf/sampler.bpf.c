// Sums samples by task and code location. The loader weighs them against the tasks' exact times.
#include "slices.h"
#include "stacks.h"

#define HASH_FACTOR 0x9e3779b97f4a7c15ULL

// A longer pause is no part of a task's rhythm, and says nothing about the code that ends it.
enum { LONGEST_PAUSE_NS = 250 * 1000 * 1000 };
enum { LONGEST_MIGRATION_NS = 1000 * 1000 };

extern struct map sampler_cpus;                  // struct cb_sampler_cpu
extern struct map sample_rows_0, sample_rows_1;  // struct cb_sample_row, by struct cb_sample_key
extern struct map announced_pids;

// The sampling interrupt ends idle itself. Unless it is an NMI, the only work that it can find
// in the idle task is a softirq.
CB_INLINE int cpu_was_idle(const struct cb_cpu* cpu, const struct cb_sampler_cpu* sampler) {
  if (sampler->in_softirq) return 0;
  return sampler->timer_period_ns || drops_idle_cycles(cpu) || cpu->idle.clock & 1;
}

// How much of the CPU's latest idle time can have been the current task's own pause.
CB_INLINE __s64 longest_pause(const struct cb_mark* slice, __u64 now) {
  const struct cb_thread* thread = thread_at(bpf_get_current_task());
  if (!thread) return LONGEST_PAUSE_NS;
  const __u64 came_running =
      mask_if_positive(thread->last_cpu ^ (bpf_get_smp_processor_id() + 1)) &
      cb_mask_if_negative(slice->switched_in_ns - thread->last_ran_ns - LONGEST_MIGRATION_NS);
  return lesser(now - thread->process_born_ns, LONGEST_PAUSE_NS) & ~came_running;
}

// The mark of a slice is complete before it is published, so this may interrupt the task hooks.
CB_INLINE void measure_interval(const struct cb_cpu* cpu, struct cb_task_cpu* tasks,
                                struct cb_sampler_cpu* sampler) {
  const struct cb_mark* slice = start_of_slice(tasks, tasks->slice, tasks->cut);
  __u64 turn = sampler->samples++;
  make_opaque(turn);
  const struct cb_reading* last = &sampler->readings[turn & 1];
  struct cb_reading* reading = &sampler->readings[~turn & 1];
  take_reading(cpu, reading, settings.hot_counter_count);
  const __u64 now = reading->clocks[CB_SPAN];
  const __u64 slice_ns = now - slice->reading.clocks[CB_SPAN];

  struct cb_sample_row* row = &sampler->sample.row;
  row->first_ns = now;
  row->samples = 1;
  sampler->sample.key.is_early = now - slice->switched_in_ns < EXTRA(early_ns);
  clear_sums(&row->sums);
  // Counts from before the slice are another task's.
  if (now - last->clocks[CB_SPAN] < slice_ns) {
    cb_add_growth(&row->sums, last, reading, settings.hot_counter_count);
  } else {
    cb_add_growth(&row->sums, &slice->reading, reading, settings.hot_counter_count);
  }
#pragma unroll
  for (int clock = CB_SWITCHES; clock < CB_CLOCKS; clock++) row->sums.clocks[clock] = 0;

  const __u64 in_tasks_ns = slice->reading.clocks[CB_IN_TASKS] + (in_idle_task() ? 0 : slice_ns);
  // The first sample has only its own time slice to look back on.
  const __s64 span_ns = choose(mask_if_positive(turn), now - last->clocks[CB_SPAN], slice_ns);
  const __s64 busy_ns = greater(lesser(in_tasks_ns - sampler->in_tasks_ns, span_ns), 0);
  sampler->in_tasks_ns = in_tasks_ns;
  row->interval_busy_ns = busy_ns;
  row->interval_ns = busy_ns + lesser(span_ns - busy_ns, longest_pause(slice, now));
}

// The loader must read a process's mappings while it lives, and again after an exec.
CB_INLINE void announce_process(const struct cb_task_key* key) {
  const __u64* name = (const __u64*)key->comm;
  const __u32 tag = key->pid ^ (__u32)((name[0] ^ name[1]) * HASH_FACTOR >> 32);
  const __u32 index = key->pid % CB_ANNOUNCED_PIDS;
  __u32* announced = bpf_map_lookup_elem(&announced_pids, &index);
  if (!key->pid || key->pid == CB_IDLE_PID || !announced || *announced == tag) return;
  if (notify_loader(CB_PROCESS_RECORD, key->pid)) *announced = tag;
}

// False if the map is full. The key holds the CPU, so no other CPU writes to the row.
CB_INLINE int store_sample(struct map* rows, const struct cb_sample_record* sample) {
  struct cb_sample_row* row = bpf_map_lookup_elem(rows, &sample->key);
  if (!row) return !bpf_map_update_elem(rows, &sample->key, &sample->row, BPF_NOEXIST);
  cb_add_samples(row, &sample->row, settings.hot_counter_count);
  return 1;
}

CB_INLINE int send_sample(void* context, struct cb_sample_record* sample, __u64 bank) {
  sample->header = (struct cb_record_header){CB_SAMPLE_RECORD, bank, current_tid()};
  return send_record(context, sample,
                     __builtin_offsetof(struct cb_sample_record, row.sums) +
                         cb_reading_size(settings.hot_counter_count));
}

// The caller has set what the sample stands for, and the address and registers if it has them.
CB_INLINE void take_sample(void* context, const struct cb_cpu* cpu, struct cb_sampler_cpu* sampler,
                           int needs_address) {
  struct cb_task_cpu* tasks = entry_of_this_cpu(&task_cpus);
  if (!tasks || !tasks->slice) return;
  measure_interval(cpu, tasks, sampler);
  struct cb_identity who;
  if (in_idle_task()) {
    describe_idle_task(&who);
  } else {
    describe(&who);
    complete_key(&who.key);
  }
  if (!is_wanted(&who)) return;
  struct cb_sample_record* sample = &sampler->sample;
  sample->key.task = who.key;
  announce_process(&sample->key.task);

  const __u64 frames_size =
      EXTRA(want_stacks) || needs_address ? capture_frames(context, &sampler->stack) : 0;
  if (needs_address) sample->key.address = sampler->stack.frames[0];
  const int in_user_mode = !needs_address && (__s64)sample->key.address >= 0;

  // The loader sums samples with stacks. One that does not fit the ring is summed here without.
  const __u64 bank = volatile_word(cpu->edge.bank);
  if (EXTRA(want_stacks) && send_stack(context, sampler, frames_size, in_user_mode) &&
      send_sample(context, sample, bank)) {
    return;
  }
  if (!(bank ? store_sample(&sample_rows_1, sample) : store_sample(&sample_rows_0, sample)))
    cb_add_samples(&sampler->overflow[volatile_word(cpu->edge.bank) & 1], &sample->row, 0);
  if (EXTRA(want_samples) && !EXTRA(want_stacks) && !send_sample(context, sample, bank))
    sampler->lost_records[volatile_word(cpu->edge.bank) & 1]++;
}

// The kernel runs one program of these two kinds at a time on a CPU, and skips any that nests.
// Returning 0 tells perf to write no sample record.
HOOK(on_sample)(struct bpf_perf_event_data* context) {
  const struct cb_cpu* cpu = this_cpu();
  struct cb_sampler_cpu* sampler = entry_of_this_cpu(&sampler_cpus);
  if (!cpu || !sampler) return 0;
  sampler->calls++;
  if (!EXTRA(samples_count_events) && in_idle_task() && cpu_was_idle(cpu, sampler)) return 0;
  const __u64 timer_ns = sampler->timer_period_ns;
  sampler->sample.key.address = context->regs.INSTRUCTION_POINTER;
  if (EXTRA(want_stacks)) copy_interrupted_registers(&context->regs, &sampler->stack);
  sampler->sample.row.timer_ns = timer_ns;
  sampler->sample.row.occurrences = context->sample_period & ~mask_if_positive(timer_ns);
  take_sample(context, cpu, sampler, 0);
  return 0;
}

// Runs at every hit. Returning 0 would hide the hit from every other user of the tracepoint.
HOOK(on_tracepoint)(void* context) {
  const struct cb_cpu* cpu = this_cpu();
  struct cb_sampler_cpu* sampler = entry_of_this_cpu(&sampler_cpus);
  if (!cpu || !sampler) return 1;
  sampler->calls++;
  if (++sampler->unsampled_hits < sampler->hits_per_sample) return 1;
  sampler->sample.row.occurrences = sampler->unsampled_hits;
  sampler->unsampled_hits = 0;
  take_sample(context, cpu, sampler, 1);
  return 1;
}

CB_INLINE int set_in_softirq(__u64 inside) {
  struct cb_sampler_cpu* sampler = entry_of_this_cpu(&sampler_cpus);
  if (sampler) sampler->in_softirq = inside;
  return 0;
}

HOOK(on_soft_entry)(void* args) { return set_in_softirq(1); }

HOOK(on_soft_exit)(void* args) { return set_in_softirq(0); }
