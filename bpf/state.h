// The maps and helpers that every hook uses.
#pragma once

#include "shared.h"

#include <bpf/bpf_helpers.h>

// The loader sizes each map for the machine and the view. Weak, as each file has a copy.
#define CB_MAP(name, kind, key_bytes, value_bytes, flags) \
  struct {                                                \
    __uint(type, BPF_MAP_TYPE_##kind);                    \
    __uint(key_size, key_bytes);                          \
    __uint(value_size, value_bytes);                      \
    __uint(max_entries, 1);                               \
    __uint(map_flags, flags);                             \
  } name __weak SEC(".maps")

#define compiler_barrier() asm volatile("" ::: "memory")

// Makes the compiler forget what it knows of a value, so that a bounds check is made on the very
// register that is used afterwards. Older verifiers lose track of copies.
#define make_opaque(value) asm volatile("" : "+r"(value))

CB_MAP(cpus, ARRAY, 4, sizeof(struct cb_cpu), BPF_F_MMAPABLE);
CB_MAP(counters, PERF_EVENT_ARRAY, 4, 4, 0);  // at cpu * CB_MAX_COUNTERS + counter
CB_MAP(long_programs, PROG_ARRAY, 4, 4, 0);
CB_MAP(records, RINGBUF, 0, 0, 0);

extern const volatile struct cb_settings settings;
extern __u64 zeros[sizeof(struct cb_task_row) / 8];

static __always_inline struct cb_cpu* this_cpu_even_if_unselected(void) {
  const __u32 id = bpf_get_smp_processor_id();
  return bpf_map_lookup_elem(&cpus, &id);
}

static __always_inline struct cb_cpu* this_cpu(void) {
  struct cb_cpu* cpu = this_cpu_even_if_unselected();
  return cpu && cpu->selected ? cpu : 0;
}

static __always_inline int in_idle_task(void) { return (__u32)bpf_get_current_pid_tgid() == 0; }

// All ones if `value` is positive, else 0. Branches are what makes verifying slow.
static __always_inline __u64 mask_if_positive(__s64 value) {
  __s64 mask = -value;
  make_opaque(mask);
  mask >>= 63;
  make_opaque(mask);
  return mask;
}

// Right across a wrap, and 0 for a counter that went backwards.
static __always_inline __u64 advance(__u64* last, __u64 now) {
  const __s64 delta = (__s64)(now - *last);
  *last = now;
  return delta & mask_if_positive(delta);
}

// Hooks that change the same state can interrupt each other on one CPU. The later one backs off.
static __always_inline int begin_update(struct cb_cpu* cpu) {
  if (cpu->updating) return 0;
  cpu->updating = 1;
  compiler_barrier();
  return 1;
}

static __always_inline void end_update(struct cb_cpu* cpu) {
  compiler_barrier();
  cpu->updating = 0;
}

// With a constant index the kernel would patch each caller's code, which interrupts every CPU.
static __always_inline void jump_to(void* context, const struct cb_cpu* cpu,
                                    enum cb_long_program program) {
  bpf_tail_call(context, &long_programs, cpu->zero + program);
}

// Does not return, unless the charging program is missing.
static __always_inline void charge_and_end_update(void* context, struct cb_cpu* cpu,
                                                  enum cb_occasion occasion) {
  cpu->occasion = occasion;
  jump_to(context, cpu, CB_CHARGE_PROGRAM);
  cpu->occasion = CB_SWITCHING_OUT;
  end_update(cpu);
}

// Wakes the loader only when the ring is filling up; it reads the rest at the next edge.
static __always_inline long send_record(void* record, __u64 size) {
  const int filling = bpf_ringbuf_query(&records, BPF_RB_AVAIL_DATA) * 4 >
                      bpf_ringbuf_query(&records, BPF_RB_RING_SIZE);
  return bpf_ringbuf_output(&records, record, size,
                            filling ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP);
}

// A stopwatch in one word, so that an NMI never sees it half changed. Bit 0 says that it runs;
// the rest is its reading when stopped, and its reading minus the clock when running.
static __always_inline __u64 stopwatch_read(const __u64* watch, __u64 clock) {
  const __s64 word = *(const volatile __s64*)watch;
  return (word >> 1) + (word & 1 ? clock : 0);
}

static __always_inline void stopwatch_set(__u64* watch, __u64 clock, int running) {
  const __u64 reading = stopwatch_read(watch, clock);
  *(volatile __u64*)watch = running ? (reading - clock) << 1 | 1 : reading << 1;
}

static __always_inline __u64 busy_clock(const struct cb_cpu* cpu, __u64 now) {
  return now - stopwatch_read(&cpu->idle_clock, now);
}

// The cycles in `busy_ns` at the probed clock, multiplied in two halves so as not to overflow.
static __always_inline __u64 probed_cycles(__u64 busy_ns, __u64 rate) {
  return (busy_ns >> 16) * rate + (((busy_ns & 0xffff) * rate + 0x8000) >> 16);
}
