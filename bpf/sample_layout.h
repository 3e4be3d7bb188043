// What the sampler keeps and sends, laid out alike in BPF and in the loader.
#pragma once

#include "shared.h"

enum {
  CB_STACK_DEPTH = 127,  // of each of the kernel's walks, in itself and in user space
  CB_PAGE_SIZE = 4096,   // or a part of a larger page
};

struct cb_sample_key {
  __u64 address;
  __u64 is_early;  // in its task's time slice
  struct cb_task_key task;
};

// In the map it is cut short like a task row.
struct cb_sample_row {
  __u64 first_ns;
  __u64 samples;
  __u64 timer_ns;     // what the samples stand for, if a timer took them
  __u64 occurrences;  // or else of their event
  __u64 interval_ns;  // since the CPU's previous sample of any code
  __u64 interval_busy_ns;
  struct cb_reading sums;  // since that sample or the start of the time slice, whichever is later
};

// With stacks, each sample is one of these, then the pages of its user stack, then its own record.
struct cb_stack_record {
  struct cb_record_header header;
  __u16 kernel_depth;
  __u16 user_depth;  // by frame pointers
  __u32 has_registers;
  __u64 user_address;                // 0 if the task runs only in the kernel
  __u64 registers[34];               // of user space, laid out as the kernel saves them
  __u64 frames[2 * CB_STACK_DEPTH];  // innermost first; the record ends after the last
};

struct cb_page_record {
  struct cb_record_header header;
  __u64 address;
  __u64 stack_end;  // these two are only the sampler's notes
  __u64 first_gap_ends;
  char bytes[CB_PAGE_SIZE];  // the record ends after the last
};

struct cb_sample_record {
  struct cb_record_header header;
  struct cb_sample_key key;
  struct cb_sample_row row;
};

// The state of the sampler on one CPU.
struct cb_sampler_cpu {
  __u64 timer_period_ns;  // the loader's; 0 if an event fires the sampler
  __u64 hits_per_sample;  // the loader's too, for a tracepoint
  __u64 in_softirq;       // written by the softirq hooks

  __u64 calls;
  __u64 samples;
  __u64 unsampled_hits;
  __u64 lost_records[2];          // by bank
  __u64 in_tasks_ns;              // at the last sample
  struct cb_reading readings[2];  // used in turn
  struct cb_sample_record sample;
  struct cb_sample_row overflow[2];
  struct cb_stack_record stack;
  struct cb_page_record page;
} __attribute__((aligned(64)));

CB_INLINE void cb_add_samples(struct cb_sample_row* sum, const struct cb_sample_row* more,
                              __u32 counters) {
  sum->samples += more->samples;
  sum->timer_ns += more->timer_ns;
  sum->occurrences += more->occurrences;
  sum->interval_ns += more->interval_ns;
  sum->interval_busy_ns += more->interval_busy_ns;
  cb_add_sums(&sum->sums, &more->sums, counters);
}
