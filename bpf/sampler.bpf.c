// Sums the counter deltas between samples by command and code location.
#include "counters.h"
#include "identity.h"

#ifdef __TARGET_ARCH_x86
#define INSTRUCTION_POINTER ip
#else
#define INSTRUCTION_POINTER pc
#endif

#define HASH_FACTOR 0x9e3779b97f4a7c15ULL

enum { ANNOUNCED_PIDS = 4096 };

CB_MAP(sample_rows_0, HASH, sizeof(struct cb_sample_key), sizeof(struct cb_sample_row), 0);
CB_MAP(sample_rows_1, HASH, sizeof(struct cb_sample_key), sizeof(struct cb_sample_row), 0);
CB_MAP(announced_pids, ARRAY, 4, ANNOUNCED_PIDS * 4, 0);
CB_MAP(stack_scratch, PERCPU_ARRAY, 4, sizeof(struct cb_stack_record), 0);

static __always_inline void measure_interval(struct cb_cpu* cpu, struct cb_sample_row* row) {
  const __u64 now = bpf_ktime_get_ns();
  row->first_ns = now;
  row->samples = 1;
  row->span_ns = advance(&cpu->sample_mark.time_ns, now);
  row->busy_ns = advance(&cpu->sample_mark.busy_ns, busy_clock(cpu, now));
  const __u64 longest_ns = row->busy_ns + cpu->sample_period_ns;
  row->interval_ns = row->span_ns < longest_ns ? row->span_ns : longest_ns;
  // Code is hit in proportion to its time, so a hit stands for a whole period, even if the CPU
  // idled for some of this one. A late hit stands for all the work since the last.
  const __u64 period_ns =
      row->span_ns < cpu->sample_period_ns ? row->span_ns : cpu->sample_period_ns;
  row->weight_ns = row->busy_ns > period_ns ? row->busy_ns : period_ns;
  row->probe_cycles = probed_cycles(row->busy_ns, cpu->probe_rate);
  row->probe_ns = row->busy_ns & mask_if_positive(cpu->probe_rate);
#pragma unroll
  for (int role = 0; role < CB_ROLES; role++) {
    __u64 value = 0;
    if (!(settings.sample_counters >> role & 1)) continue;
    if (read_value(cpu, role, &value)) {
      row->roles[role] = advance(&cpu->sample_last[role], value);
    } else {
      row->failed_roles |= 1U << role;
    }
  }
}

// The sampling interrupt ends idle itself. Unless it is an NMI, the only work that it can find
// in the idle task is a softirq.
static __always_inline int cpu_was_idle(const struct cb_cpu* cpu) {
  if (cpu->in_softirq) return 0;
  return cpu->samples_by_timer || drops_idle_cycles(cpu) || cpu->idle_clock & 1;
}

static __always_inline int is_selected(const struct cb_sample_key* key) {
  if (settings.filter_tasks) {
    const __u64 task = bpf_get_current_task();
    if (!process_is_selected(bpf_map_lookup_elem(&threads, &task), key->pid)) return 0;
  }
  return !settings.filter_cgroups || (!key->idle_task && cgroup_is_selected());
}

// The loader must read a process's mappings while it lives, and again after an exec.
static __always_inline void announce_process(const struct cb_sample_key* key) {
  const __u32 pid = key->pid;
  const __u64* name = (const __u64*)key->comm;
  const __u32 tag = pid ^ (__u32)((name[0] ^ name[1]) * HASH_FACTOR >> 32);
  const __u32 only_entry = 0;
  __u32* announced = bpf_map_lookup_elem(&announced_pids, &only_entry);
  if (!pid || !announced || announced[pid % ANNOUNCED_PIDS] == tag) return;
  struct cb_record_header record = {.type = CB_PROCESS_RECORD, .id = pid};
  if (!bpf_ringbuf_output(&records, &record, sizeof(record), BPF_RB_FORCE_WAKEUP)) {
    announced[pid % ANNOUNCED_PIDS] = tag;
  }
}

// Global, so that the loop is verified once.
__noinline int hash_stack(struct cb_stack_record* stack, __u32 depth) {
  if (!stack) return 0;
  __u64 hash = depth;
  for (__u32 i = 0; i < depth && i < 2 * CB_STACK_DEPTH; i++) {
    hash = (hash ^ stack->frames[i]) * HASH_FACTOR;
    hash ^= hash >> 32;
  }
  stack->hash = hash | 1;
  return 0;
}

// Returns the size of the frames.
static __always_inline __u64 capture_stack(void* context, struct cb_stack_record* stack) {
  const __u64 most = CB_STACK_DEPTH * 8ULL;
  __u64 kernel = bpf_get_stack(context, stack->frames, most, 0);
  if (kernel > most) kernel = 0;
  __u64 user = bpf_get_stack(context, (void*)stack->frames + kernel, most, BPF_F_USER_STACK);
  if (user > most) user = 0;
  hash_stack(stack, (kernel + user) / 8);
  return kernel + user;
}

// True if the sample started a new row. The key holds the CPU, so no other CPU writes to it.
static __always_inline int store(void* rows, struct cb_cpu* cpu, struct cb_sample_row* overflow,
                                 const struct cb_sample_record* sample) {
  struct cb_sample_row* row = bpf_map_lookup_elem(rows, &sample->key);
  if (!row) {
    if (!bpf_map_update_elem(rows, &sample->key, &sample->row, BPF_NOEXIST)) return 1;
    __sync_fetch_and_add(&cpu->totals.lost_keys, 1);
    row = overflow;
  }
  cb_add_samples(row, &sample->row);
  return 0;
}

// Returning 0 tells perf to write no sample record.
SEC("perf_event")
int on_sample(struct bpf_perf_event_data* context) {
  struct cb_cpu* cpu = this_cpu();
  if (!cpu) return 0;
  struct cb_sample_record sample = {.header = {.type = CB_SAMPLE_RECORD, .bank = cpu->bank}};
  const int is_baseline = !cpu->sample_mark.time_ns;
  measure_interval(cpu, &sample.row);
  cpu->totals.samples++;
  sample.key.idle_task = in_idle_task();
  if (is_baseline || (sample.key.idle_task && cpu_was_idle(cpu))) return 0;
  sample.key.pid = current_pid();
  if (!is_selected(&sample.key)) return 0;

  sample.key.address = context->regs.INSTRUCTION_POINTER;
  sample.key.cgroup = current_cgroup();
  sample.key.cpu = bpf_get_smp_processor_id();
  bpf_get_current_comm(sample.key.comm, sizeof(sample.key.comm));
  announce_process(&sample.key);

  const __u32 only_entry = 0;
  struct cb_stack_record* stack =
      settings.want_stacks ? bpf_map_lookup_elem(&stack_scratch, &only_entry) : 0;
  __u64 frames_size = 0;
  if (stack) {
    frames_size = capture_stack(context, stack);
    sample.key.stack_hash = stack->hash;
  }
  const int is_new = sample.header.bank
                         ? store(&sample_rows_1, cpu, &cpu->sample_overflow[1], &sample)
                         : store(&sample_rows_0, cpu, &cpu->sample_overflow[0], &sample);
  // The loader counts the rows whose stack does not arrive.
  if (stack && is_new && frames_size <= sizeof(stack->frames)) {
    stack->header = (struct cb_record_header){.type = CB_STACK_RECORD, .bank = sample.header.bank};
    send_record(stack, sizeof(*stack) - sizeof(stack->frames) + frames_size);
  }
  if (settings.want_samples) {
    sample.header.id = current_tid();
    if (send_record(&sample, sizeof(sample))) cpu->totals.lost_samples++;
  }
  return 0;
}
