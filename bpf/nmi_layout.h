// The sums for each NMI handler, laid out alike in BPF and in the loader.
#pragma once

#include "shared.h"

enum { CB_SLOWEST_NMIS = 5 };

struct cb_nmi_handler {
  __u64 calls;
  __u64 handled;
  __u64 total_ns;
  __u64 max_ns;
  __u32 buckets[CB_NMI_BUCKETS];
};

struct cb_slow_nmi {
  __u64 time_ns;
  __u32 duration_ns;
  __u32 handler;
  __u32 pid;
  __u32 idle_task;
  char comm[CB_COMM_SIZE];
};

struct cb_nmi_bank {
  __u32 slowest_floor_ns;
  __u32 slowest_floor_index;
  struct cb_slow_nmi slowest[CB_SLOWEST_NMIS];
  struct cb_nmi_handler handlers[CB_NMI_HANDLERS];
} __attribute__((aligned(64)));
