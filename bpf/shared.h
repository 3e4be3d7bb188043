// What the BPF programs and the loader share. Both lay these structs out alike.
// Each struct of state names its one writer; docs/architecture.md has the rules.
#pragma once

#include "delays.h"

enum {
  CB_COMM_SIZE = 16,
  CB_NMI_HANDLERS = 10,  // per CPU; the last is shared by any more
  CB_NMI_STEP_BITS = 3,  // 8 histogram buckets for each power of two
  CB_NMI_BUCKETS = 240,
  CB_HIERARCHIES = 3,  // cgroup v2, and v1's cpu and cpuacct
  CB_HIERARCHY_SHIFT = 56,
  CB_SYMBOL_SIZE = 512,
  CB_ANNOUNCED_PIDS = 1024,
  CB_PIDS_PER_WORD = 32,  // of the `family` map, which has two bits for each
};

enum {
  CB_PROBE_EVERY_BUSY_NS = 10 * 1000 * 1000,
  CB_PROBE_EVERY_NS = 100 * 1000 * 1000,
};

// Where the running kernel keeps the members that we read, in bytes from the start of each struct.
struct cb_offsets {
  __u32 task_runtime;
  __u32 task_switches[2];  // voluntary and not
  __u32 task_start_time;
  __u32 task_tgid;
  __u32 task_tid;
  __u32 task_comm;
  __u32 task_leader;
  __u32 task_pid;
  __u32 task_css_set;
  __u32 pid_level;
  __u32 pid_numbers;
  __u32 upid_size;
  __u32 upid_number;
  __u32 upid_namespace;
  __u32 css_set_entries[CB_HIERARCHIES];  // v2's is a cgroup, and v1's are controller states
  __u32 css_cgroup;
  __u32 cgroup_parent;  // the parent's own controller state
  __u32 cgroup_level;
  __u32 cgroup_node;
  __u32 cgroup_root;
  __u32 root_number;
  __u32 node_id;
  __u32 node_name;
  __u32 task_stack;  // the rest are for unwinding
  __u32 task_memory;
  __u32 task_thread_pointer;
  __u32 memory_stack_start;
  __u32 registers_size;
};

// What task rows and samples are told apart by.
enum cb_key_part {
  CB_BY_CGROUP = 1,
  CB_BY_COMM = 2,
  CB_BY_PROCESS = 4,
  CB_BY_THREAD = 8,
  CB_BY_IDLENESS = 16,  // as with any other part, but alone
};

// Fixed at load time, so that the verifier removes the code that a view does not need.
struct cb_settings {
  __u64 fault_counters;  // a bit for each counter that moves only in page faults
  __u64 runtime_lag_ns;  // how far the kernel's account of a running task can be behind
  __u32 counter_count;
  __u32 hot_counter_count;  // the first so many are also read at switches and samples
  __u32 cycles_slot;
  struct cb_offsets offsets;
  char symbol_format[4];
  __u8 rows_per_cpu;
  __u8 clock_step_ns;
  __u8 has_counter_times;  // bpf_perf_event_read_value is allowed
  __u8 has_kernel_types;   // the offsets are known, and kernel memory may be read
  __u8 has_task_pointer;   // and the current task may be read in place
  __u8 has_idle_clock;
  __u8 has_probe;
  __u8 filter_tasks;
  __u8 select_children;  // of the loader

  // The rest are extras, which the plain views leave at 0. See EXTRA in state.h.
  __u64 partial_counters;  // a bit for each counter that exists only on some CPUs
  __u64 early_ns;          // the part of each time slice that CB_EARLY counts
  __u32 rows_per_notice;   // a power of two; 0 if the task rows cannot fill up
  __u8 key_parts;
  __u8 use_hierarchy[CB_HIERARCHIES];
  __u8 filter_cgroups;
  __u8 idle_polls;
  __u8 drop_idle_cycles;  // on any CPU
  __u8 in_pid_namespace;
  __u8 cut_at_renames;
  __u8 samples_count_events;  // rather than stand for time
  __u8 want_stacks;
  __u8 want_samples;
  __u8 times_delays;
  __u8 names_culprits;
  __u8 bills_no_steal;  // the kernel leaves stolen time out of a task's account
  struct cb_scheduler_offsets scheduler;
};

// Written by the idle and interrupt hooks. The stopwatches are single words: see stopwatch_read.
struct cb_idle {
  __u64 clock;
  __u64 cycles;
  __u32 sleeps;  // 0 while it polls, or has not been seen to enter idle
  __u32 interrupt_depth;
};

// The probed clock since `busy_ns`, and what it had counted by then.
struct cb_probe_line {
  __u64 busy_ns;
  __u64 cycles;
  __u64 covered_ns;
  __u64 rate;  // cycles per ns, times 65536; 0 when unknown
};

// Written by the clock probe.
struct cb_probe {
  struct cb_probe_line lines[2];  // readers use that of `version`, while the other is written
  __u64 version;
  __u64 last_ns;
  __u64 accepted;
  __u64 rejected;
  __u32 chain_time;
  __u32 is_running;
  __u8 trust;  // halved by each bad timing; at 0 the rate is dropped
};

// Written by the NMI hook.
struct cb_nmis {
  __u64 count;
  __u64 claimed;
  __u64 ns;
  __u64 handlers[CB_NMI_HANDLERS];
  __u64 index;         // of the latest handler
  __u32 handlers_run;  // in the latest NMI
  __u32 was_claimed;
};

// Written when the loader ends a window.
struct cb_edge {
  __u64 bank;  // of the two that the hooks fill and the loader drains in turn
  __u64 nmi_claimed;
  struct cb_reading reading;
  __u64 enabled_ns[CB_MAX_COUNTERS];  // of those that only edges read; 0 is unknown
};

// The first argument of the program that ends a window. Its second is 0.
enum cb_edge_flag {
  CB_EDGE_BANK = 1,    // the one to fill from now on
  CB_EDGE_REBASE = 2,  // the counters are new, so the time before belongs to nobody
  CB_EDGE_SETTLE = 4,  // only charge the running task; the window goes on
};

struct cb_cpu {
  __u32 selected;          // these two are the loader's
  __u32 drop_idle_cycles;  // as cycles are divided by busy time here, and may not stop in idle
  struct cb_idle idle;
  struct cb_probe probe;
  struct cb_nmis nmis;
  struct cb_edge edge;
} __attribute__((aligned(64)));

enum { CB_ANY_CPU = 0x7fffffff, CB_IDLE_PID = 0x7fffffff };

// Only the parts that the view needs are set, and in the map it is cut short after them.
struct cb_task_key {
  __u32 cpu;
  __u32 pid;     // 0 outside our PID namespace
  __u64 cgroup;  // the id, with the hierarchy's number in the top byte
  __u64 process_start_ns;
  char comm[CB_COMM_SIZE];
  __u32 tid;
  __u32 thread_start;  // the low bits of the time, to tell apart the holders of one TID
};

// In the map it is cut short after the counters that are read at switches, and any delays.
struct cb_task_row {
  __u64 last_ns;
  struct cb_reading sums;
  struct cb_delay_row room_for_delays;
};

CB_INLINE struct cb_delay_row* cb_delays_of(struct cb_task_row* row, __u32 counters) {
  return (struct cb_delay_row*)((char*)&row->sums + cb_reading_size(counters));
}

// What the scan finds of a thread that is off the CPU.
struct cb_absentee {
  struct cb_task_key key;
  struct cb_delays delays;
};

struct cb_identity {
  struct cb_task_key key;
  __u32 is_selected;   // by the filter on processes
  __u32 is_in_cgroup;  // that the filter names
};

// Written at the thread's birth, and then only by hooks that run in the thread itself.
struct cb_thread {
  struct cb_identity who;  // as of `generation`
  __u64 ids;               // as the kernel gave them then; an exec can change them
  __u64 born_ns;           // these two are 0 if it started before we did
  __u64 process_born_ns;
  __u64 last_ran_ns;
  __u64 runtime_ns;  // the kernel's account of it, as its current or next turn began
  __u32 generation;
  __u32 moved_generation;  // the exception: whoever moves the thread sets this word
  __u32 last_cpu;          // plus 1
  __u32 last_pid;          // these two are saved when it starts to exit
  __u32 last_tid;
  __u32 turn;  // the one that `runtime_ns` is for; the kernel counts them as switches
  __u8 lineage;
  __u8 is_exiting;
  __u8 joined_in_turn;        // not 0 if `runtime_ns` was worked out in the middle of the turn
  __u8 faulted;               // in its last time slice
  struct cb_absence absence;  // in the map only if delays are timed
};

// The point up to which the running task has been charged.
struct cb_mark {
  __u64 generation;
  __u64 billed_in_turn_ns;  // since it got the CPU
  __u64 switched_in_ns;     // 0 if that was before we started
  struct cb_reading reading;
};

// The state of the task hooks on one CPU.
struct cb_task_cpu {
  // Written by the switch hook.
  __u64 slice;  // grows with each charge; 0 until the first edge
  __u64 used_cut;
  __u64 running_task;
  // The kernel's account of that task as it got the CPU, or 0. It is read only once the map of
  // threads has been full, as the entries there spare the read.
  __u64 runtime_at_switch;
  __u64 idle_task;
  __u64 new_rows;
  __u64 overflowed;
  __u64 unseen_ns;                // of other tasks, in the slices of wanted ones
  struct cb_task_row keyless[2];  // all wanted tasks if rows have no keys; else what did not fit

  // The switch hook uses marks 0 and 1 in turn. A task that changes its name or cgroup cuts its
  // slice: it fills mark 2 or 3, and then says which in `cut`, beside the number of the slice.
  struct cb_mark marks[4];
  __u64 cut;

  __u64 faulted_slice;  // written by the fault hook
} __attribute__((aligned(64)));

// For the whole machine. Counts are added to atomically, and the rest are single words.
struct cb_globals {
  __u64 generation;  // grows whenever any task's cgroup or selection may have changed
  __u64 cgroup_filter[CB_HIERARCHIES];
  __u64 is_finding_family;  // the loader has not yet listed all descendants of the given PIDs
  __u64 loader_task;
  __u64 loader_namespace;
  __u64 loader_namespace_level;
  __u64 launching_task;    // the wrapped command, while it still runs the loader's code
  __u64 unlisted_threads;  // born while the map of threads was full
  __u64 lost_cuts;
  __u64 delays_since_ns;  // 0 until they are timed
  __u64 culprit_bank;
  __u64 loader_comm;  // its first 8 bytes
  char symbol[CB_SYMBOL_SIZE];
  struct cb_task_row zeros;
};

enum cb_record_type {
  CB_PROCESS_RECORD,  // these are in the ring of notices
  CB_CGROUP_RECORD,
  CB_CUT_RECORD,
  CB_MOVE_RECORD,
  CB_FILLING_RECORD,
  CB_STACK_RECORD,  // and these in the sampler's ring for each CPU
  CB_PAGE_RECORD,
  CB_SAMPLE_RECORD,
};

struct cb_record_header {
  __u16 type;
  __u16 bank;
  __u32 id;  // process: its PID; sample: the thread; page: its size; cgroup: 1 if removed
};

struct cb_cut_record {
  struct cb_record_header header;
  struct cb_task_key key;
  struct cb_task_row row;
};

struct cb_cgroup_record {
  struct cb_record_header header;
  __u64 cgroup;  // 0 without the kernel's types
  __u64 parent;
  char name[256];  // the record ends after the terminator
};

enum cb_cost_kind { CB_MULTIPLEXING, CB_SIDE_BAND, CB_COST_KINDS };

struct cb_cost {
  __u64 entered_ns;
  __u64 calls;
  __u64 total_ns;
} __attribute__((aligned(64)));
