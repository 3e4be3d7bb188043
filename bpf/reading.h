// The one layout of everything that is counted, for CPUs, tasks and samples alike.
#pragma once

#ifdef __bpf__
#include "vmlinux.h"
#else
#include <linux/types.h>
#endif

#define CB_INLINE static inline __attribute__((always_inline, unused))

enum { CB_MAX_COUNTERS = 40 };

// What the hooks count themselves.
enum cb_clock {
  CB_SPAN,
  CB_BUSY,  // the same as CB_SPAN where idle time is not accounted
  CB_PROBE_CYCLES,
  CB_PROBE_NS,  // the busy time that those cycles cover
  CB_NMI_COUNT,
  CB_NMI_NS,
  CB_SWITCHES,  // from here on, only the task hooks move them
  CB_MIGRATIONS,
  CB_BILLED,    // time as the kernel accounts it to tasks
  CB_IN_TASKS,  // time from switch to switch, outside the idle task
  CB_EARLY,     // the part of that which is early in a time slice
  CB_CLOCKS,
};

struct cb_count {
  __u64 value;
  __u64 stopped_ns;  // the time for which it should have counted, and did not
};

// A CPU's totals at one instant, or a sum of the growth between such instants. Hooks can interrupt
// each other, so a clock can seem to go back a little. Sums are signed, and so that cancels out.
struct cb_reading {
  __u64 clocks[CB_CLOCKS];
  __u64 failed;  // a bit for each counter that could not be read at that instant
  struct cb_count counters[CB_MAX_COUNTERS];
};

// The verifier follows a loop to the count that the settings give. Unrolled, it would be far
// longer.
#ifdef __bpf__
#define CB_KEEP_LOOP _Pragma("nounroll")
#else
#define CB_KEEP_LOOP
#endif
#define cb_for_each_counter(i, count) \
  CB_KEEP_LOOP for (__u64 i = 0; (i) < CB_MAX_COUNTERS && (i) < (count); (i)++)

// All ones if `value` is negative, else 0. Branches are what makes the verifier slow.
CB_INLINE __u64 cb_mask_if_negative(__s64 value) {
  __asm__ volatile("" : "+r"(value));
  value >>= 63;
  __asm__ volatile("" : "+r"(value));
  return value;
}

// A counter that failed at either end, or fell, says nothing about the time between.
CB_INLINE void cb_add_growth(struct cb_reading* sums, const struct cb_reading* from,
                             const struct cb_reading* to, __u32 counters) {
#pragma GCC unroll 16
  for (int i = 0; i < CB_CLOCKS; i++) sums->clocks[i] += to->clocks[i] - from->clocks[i];
  cb_for_each_counter(i, counters) {
    const __u64 growth = to->counters[i].value - from->counters[i].value;
    const __u64 stopped_ns = to->counters[i].stopped_ns - from->counters[i].stopped_ns;
    const __u64 span_ns = to->clocks[CB_SPAN] - from->clocks[CB_SPAN];
    const __u64 is_unknown = cb_mask_if_negative(growth | (from->failed | to->failed) >> i << 63);
    sums->counters[i].value += growth & ~is_unknown;
    sums->counters[i].stopped_ns += (stopped_ns & ~is_unknown) | (span_ns & is_unknown);
  }
}

CB_INLINE void cb_add_sums(struct cb_reading* sums, const struct cb_reading* more, __u32 counters) {
#pragma GCC unroll 16
  for (int i = 0; i < CB_CLOCKS; i++) sums->clocks[i] += more->clocks[i];
  cb_for_each_counter(i, counters) {
    sums->counters[i].value += more->counters[i].value;
    sums->counters[i].stopped_ns += more->counters[i].stopped_ns;
  }
}

CB_INLINE __u64 cb_reading_size(__u64 counters) {
  return sizeof(struct cb_reading) - (CB_MAX_COUNTERS - counters) * sizeof(struct cb_count);
}
