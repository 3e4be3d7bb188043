// What the BPF programs and the loader share. Both lay these structs out alike.
#pragma once

#ifdef __bpf__
#include "vmlinux.h"
#else
#include <linux/types.h>
#endif

enum {
  CB_MAX_COUNTERS = 40,
  CB_ROLES = 5,  // counters 0 to 4: cycles, ref-cycles, tsc, aperf and mperf
  CB_CYCLES = 0,
  CB_COMM_SIZE = 16,
  CB_NMI_HANDLERS = 10,  // per CPU; the last is shared by any more
  CB_NMI_STEP_BITS = 3,  // 8 histogram buckets for each power of two
  CB_NMI_BUCKETS = 240,
  CB_SLOWEST_NMIS = 5,
  CB_STACK_DEPTH = 127,  // for each of the kernel and user stacks
  CB_HIERARCHIES = 3,    // cgroup v2, and v1's cpu and cpuacct
  CB_HIERARCHY_SHIFT = 56,
  CB_SYMBOL_SIZE = 512,
};

enum {
  CB_PROBE_EVERY_BUSY_NS = 10 * 1000 * 1000,
  CB_PROBE_EVERY_NS = 100 * 1000 * 1000,
  CB_LONGEST_SLICE_NS = 3 * 1000 * 1000,
};

// Reached by tail calls, so that the verifier checks each once, however many hooks use it.
enum cb_long_program { CB_PROBE_PROGRAM, CB_CHARGE_PROGRAM, CB_LONG_PROGRAMS };

// Why the current task is being charged.
enum cb_occasion { CB_SWITCHING_OUT, CB_STILL_RUNNING, CB_MOVED_CGROUP, CB_BEFORE_START };

// Fixed at load time, so that the verifier removes the code that a view does not need.
struct cb_settings {
  __u64 sample_counters;  // a bit for each counter that is read at samples
  __u64 shared_counters;  // and for each that the kernel may multiplex
  __u64 cgroup_filter[CB_HIERARCHIES];
  __u8 use_hierarchy[CB_HIERARCHIES];
  __u8 counter_slots;                   // up to the last in use
  __u8 task_counters[CB_MAX_COUNTERS];  // the list of those that are read at task switches
  __u8 task_counter_count;
  __u8 clock_step_ns;
  __u8 idle_polls;
  __u8 has_counter_times;  // bpf_perf_event_read_value is allowed
  __u8 has_kernel_types;
  __u8 in_pid_namespace;
  __u8 drop_idle_cycles;  // on any CPU
  __u8 charge_tasks;
  __u8 task_rows_per_cpu;
  __u8 filter_tasks;
  __u8 filter_cgroups;
  __u8 select_children;  // of the loader
  __u8 want_cgroups;
  __u8 want_stacks;
  __u8 want_samples;
};

struct cb_count {
  __u64 value;
  __u64 enabled_ns;
  __u64 running_ns;
};

// Sums for one CPU that only grow.
struct cb_totals {
  __u64 time_ns;
  __u64 busy_ns;
  __u64 probe_cycles;
  __u64 probe_ns;  // the busy time that probe_cycles covers
  __u64 probe_accepted;
  __u64 probe_rejected;
  __u64 nmi_count;
  __u64 nmi_claimed;
  __u64 nmi_ns;
  __u64 switches;
  __u64 migrations;
  __u64 samples;
  __u64 lost_samples;
  __u64 lost_keys;
  __u64 lost_reads;
};

struct cb_identity {
  __u64 process_start_ns;  // 0 if it started before we did
  __u64 thread_start_ns;
  __u64 cgroup;  // the id, with the hierarchy's number in the top byte
  __u32 pid;     // 0 outside our PID namespace
  __u32 tid;
  char comm[CB_COMM_SIZE];
};

struct cb_task_count {
  __u64 value;
  __u64 running_ns;
};

struct cb_task_key {
  __u32 identity;  // 0 for the idle task
  __u16 identity_cpu;
  __u16 cpu;
};

// `counters` holds only those that are read at switches. In the map it is cut short after them.
struct cb_task_row {
  struct cb_identity who;
  __u64 last_ns;
  __u64 span_ns;
  __u64 busy_ns;
  __u64 probe_cycles;
  __u64 probe_ns;
  __u64 nmi_count;
  __u64 nmi_ns;
  __u64 switches;
  __u64 migrations;
  struct cb_task_count counters[CB_MAX_COUNTERS];
};

struct cb_sample_key {
  __u64 address;
  __u64 stack_hash;
  __u64 cgroup;
  __u32 pid;
  __u16 cpu;
  __u16 idle_task;
  char comm[CB_COMM_SIZE];
};

struct cb_sample_row {
  __u64 first_ns;
  __u64 samples;
  __u64 weight_ns;    // the CPU time that the samples stand for
  __u64 span_ns;      // the time that the deltas cover
  __u64 interval_ns;  // the same without long idle gaps
  __u64 busy_ns;
  __u64 probe_cycles;
  __u64 probe_ns;
  __u64 roles[CB_ROLES];
  __u64 failed_roles;  // a bit for each role that could not always be read
};

static inline __attribute__((always_inline)) void cb_add_samples(struct cb_sample_row* sum,
                                                                 const struct cb_sample_row* more) {
  sum->samples += more->samples;
  sum->weight_ns += more->weight_ns;
  sum->span_ns += more->span_ns;
  sum->interval_ns += more->interval_ns;
  sum->busy_ns += more->busy_ns;
  sum->probe_cycles += more->probe_cycles;
  sum->probe_ns += more->probe_ns;
  for (int role = 0; role < CB_ROLES; role++) sum->roles[role] += more->roles[role];
  sum->failed_roles |= more->failed_roles;
}

// Where a hook's last deltas ended. Each hook has its own, as they can interrupt each other.
struct cb_mark {
  __u64 time_ns;
  __u64 busy_ns;
};

struct cb_cpu {
  // Set by the loader.
  __u32 selected;
  __u32 samples_by_timer;
  __u32 sample_period_ns;
  __u32 drop_idle_cycles;  // as cycles are divided by busy time here, and may not stop in idle

  __u64 idle_clock;   // see stopwatch_read
  __u64 idle_cycles;  // likewise
  __u32 bank;         // of the two that the hooks fill and the loader drains in turn
  __u32 updating;
  __u32 polling;
  __u32 interrupt_depth;
  __u32 in_softirq;
  __u32 last_identity;
  __u32 occasion;
  __u32 edge_is_pending;  // the charging program finishes it
  __u64 idle_task;
  __u64 woke_at_busy_ns;

  struct cb_mark probe_mark;
  __u64 probe_counted_busy_ns;
  __u32 probe_rate;  // cycles per ns, times 65536; 0 when unknown
  __u32 probe_time;
  __u32 probe_trust;
  __u32 zero;  // which the verifier cannot know

  struct cb_totals totals;
  struct cb_totals edge;  // `totals` as of the last window edge

  __u64 nmi_handlers[CB_NMI_HANDLERS];
  __u32 nmi_handlers_run;  // in the latest NMI
  __u32 nmi_was_claimed;

  struct cb_mark task_mark;
  __u64 task_nmi_count;
  __u64 task_nmi_ns;
  struct cb_task_count task_last[CB_MAX_COUNTERS];
  struct cb_task_count task_deltas[CB_MAX_COUNTERS];

  struct cb_mark sample_mark;
  __u64 sample_last[CB_ROLES];

  __u64 failed_counters;  // at the last edge
  __u64 fallen_counters;  // since the one before
  struct cb_count counters[CB_MAX_COUNTERS];
  __u64 counters_last[CB_MAX_COUNTERS];

  struct cb_task_row task_overflow[2];
  struct cb_sample_row sample_overflow[2];
} __attribute__((aligned(64)));

enum cb_edge_result { CB_EDGE_DONE, CB_EDGE_RETRY };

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

enum cb_cost_kind { CB_MULTIPLEXING, CB_SIDE_BAND, CB_COST_KINDS };

struct cb_cost {
  __u64 entered_ns;
  __u64 calls;
  __u64 total_ns;
} __attribute__((aligned(64)));

enum cb_record_type { CB_PROCESS_RECORD, CB_STACK_RECORD, CB_SAMPLE_RECORD, CB_CGROUP_RECORD };

struct cb_record_header {
  __u16 type;
  __u16 bank;
  __u32 id;  // process: its PID; sample: the thread; cgroup: 1 if removed
};

struct cb_stack_record {
  struct cb_record_header header;
  __u64 hash;
  __u64 frames[2 * CB_STACK_DEPTH];  // innermost first; the record ends after the last
};

struct cb_sample_record {
  struct cb_record_header header;
  struct cb_sample_key key;
  struct cb_sample_row row;
};

struct cb_cgroup_record {
  struct cb_record_header header;
  __u64 cgroup;
  __u64 parent;
  char name[256];  // the record ends after the terminator
};
