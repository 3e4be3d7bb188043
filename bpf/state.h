// The maps and helpers that every hook uses.
#pragma once

#include "shared.h"

#include <bpf/bpf_helpers.h>

// A program. Each has a section of its own, by whose name the loader finds it.
#define HOOK(name) SEC("hook/" #name) int name

// The loader makes the maps that a view needs, and fills them in wherever these names are used.
struct map;
extern struct map cpus;      // struct cb_cpu
extern struct map counters;  // perf events, at cpu * CB_MAX_COUNTERS + slot
extern struct map notices;   // a ring
extern const volatile struct cb_settings settings;
extern struct cb_globals globals;

// The verifier spends time even on code that a setting switches off. So the hooks are compiled
// twice, and the loader takes the plain ones where no extra is set.
#ifdef CB_PLAIN
#define EXTRA(name) 0
#else
#define EXTRA(name) (settings.name)
#endif

#define compiler_barrier() asm volatile("" ::: "memory")

// Makes the compiler forget what it knows of a value, so that a bounds check is made on the very
// register that is used afterwards. Older verifiers lose track of copies.
#define make_opaque(value) asm volatile("" : "+r"(value))

// For a word that another hook may change at any moment.
#define volatile_word(word) (*(volatile __u64*)&(word))

// Newer compilers make their own builtin fetch the old value, which older kernels refuse.
CB_INLINE void add_atomically(__u64* word, __u64 amount) {
  asm volatile("lock *(u64 *)(%0 + 0) += %1" : : "r"(word), "r"(amount) : "memory");
}

CB_INLINE void* entry_of_this_cpu(struct map* array) {
  const __u32 id = bpf_get_smp_processor_id();
  return bpf_map_lookup_elem(array, &id);
}

// Null if this CPU is not measured.
CB_INLINE struct cb_cpu* this_cpu(void) {
  struct cb_cpu* cpu = entry_of_this_cpu(&cpus);
  return cpu && cpu->selected ? cpu : 0;
}

CB_INLINE int in_idle_task(void) { return (__u32)bpf_get_current_pid_tgid() == 0; }

CB_INLINE __u64 start_of_comm(void) {
  __u64 start;
  bpf_get_current_comm(&start, sizeof(start));
  return start;
}

CB_INLINE __u64 mask_if_positive(__s64 value) { return cb_mask_if_negative(-value); }
// 1 or 0. Newer verifiers check all that follows twice when a mask meets a constant.
CB_INLINE __u64 one_if_positive(__s64 value) {
  __u64 bit = -value;
  make_opaque(bit);
  bit >>= 63;
  make_opaque(bit);
  return bit;
}
CB_INLINE __u64 mask_if_different(__u64 a, __u64 b) {
  return cb_mask_if_negative((a - b) | (b - a));
}
CB_INLINE __u64 choose(__u64 mask, __u64 if_set, __u64 otherwise) {
  return otherwise ^ ((if_set ^ otherwise) & mask);
}
CB_INLINE __s64 lesser(__s64 a, __s64 b) { return b + ((a - b) & cb_mask_if_negative(a - b)); }
CB_INLINE __s64 greater(__s64 a, __s64 b) { return a - ((a - b) & cb_mask_if_negative(a - b)); }

// The inverse is nmi_bucket_floor in user/model.
CB_INLINE __u64 bucket_of(__u64 ns) {
  __u64 shift = 0;
#pragma unroll
  for (int step = 16; step; step /= 2) {
    const __u64 rest = ns >> shift >> step >> CB_NMI_STEP_BITS;
    shift += step * one_if_positive(rest);
  }
  return (shift << CB_NMI_STEP_BITS) + (ns >> shift);
}

// Wakes the loader. False if the ring is full, or an NMI found it locked.
CB_INLINE int notify_loader(enum cb_record_type type, __u32 id) {
  struct cb_record_header record = {.type = type, .id = id};
  return !bpf_ringbuf_output(&notices, &record, sizeof(record), BPF_RB_FORCE_WAKEUP);
}

// How many quarters of the ring of notices are in use.
CB_INLINE __u64 quarters_of_notices(void) {
  return bpf_ringbuf_query(&notices, BPF_RB_AVAIL_DATA) * 4 /
         bpf_ringbuf_query(&notices, BPF_RB_RING_SIZE);
}

// For a notice that can wait for the next edge, unless the ring is filling up.
CB_INLINE __u64 wake_up_if_filling(void) {
  return choose(mask_if_positive(quarters_of_notices()), BPF_RB_FORCE_WAKEUP, BPF_RB_NO_WAKEUP);
}
