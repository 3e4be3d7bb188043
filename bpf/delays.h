// What the hooks on lost time share with the loader. docs/lost-time.md has the method.
#pragma once

#include "reading.h"

enum {
  CB_TURNS = 256,
  // Each read of kernel memory costs up to 40 ns, so the run queue of a thread that switches very
  // often is read only this often.
  CB_FRESH_NS = 200 * 1000,
  CB_WAIT_BUCKETS = 60,
  CB_WAIT_BUCKET_SHIFT = 2,  // each is 4 of the NMIs' buckets
};

// Where the scheduler keeps what tells a wait from a sleep, and a quota from a neighbour.
struct cb_scheduler_offsets {
  __u32 task_state;
  __u32 task_flags;
  __u32 task_on_cpu;
  __u32 task_cpu;
  __u32 task_user_time;  // the system time follows it
  __u32 task_io_wait;
  __u32 io_wait_bit;
  __u32 task_entity;
  __u32 entity_queue;  // this and the rest are 0 on a kernel without quotas
  __u32 entity_parent;
  __u32 queue_runqueue;
  __u32 queue_group;
  __u32 queue_has_quota;
  __u32 queue_throttles;
  __u32 queue_throttled_since;
  __u32 queue_throttled_time;
  __u32 runqueue_clock;      // the one by which throttling is timed
  __u32 runqueue_clock_lag;  // to be taken off that, unless this is 0
  __u32 group_cgroup;
  __u32 group_period;
  __u32 group_quota;
  __u32 group_throttled_periods;
};

struct cb_delays {
  __u64 waiting_ns;
  __u64 throttled_ns;
  __u64 sleeping_ns;
  __u64 io_wait_ns;
  __u64 irq_ns;
  __u64 softirq_ns;
  __u64 own_softirq_ns;  // the part of that which was a kernel thread's work
  __u64 user_ticks_ns;
  __u64 system_ticks_ns;
  __u64 involuntary_switches;
};

struct cb_delay_row {
  struct cb_delays sums;
  __u32 waits[CB_WAIT_BUCKETS];
};

// The part of an absence up to `end_ns` that has not been charged yet.
struct cb_spell {
  __u64 end_ns;
  __u64 asleep_ns;
  __u64 waiting_ns;
  __u64 throttled_ns;
  __u64 throttler;
  __u64 cpu;
};

// What a slice adds to the delays of its row.
struct cb_turn_delays {
  struct cb_delays sums;
  __u32 wait_bucket;
  __u32 waits;
  struct cb_spell spell;
};

// A thread's latest time off the CPU. The switch hook starts it. The wake-up hook and the scan
// write only while the thread is off the CPU.
struct cb_absence {
  __u64 left_ns;    // 0 if we did not see it leave
  __u64 queued_ns;  // 0 while it sleeps
  __u64 told_ns;    // all before this has been charged
  __u64 told_throttled_ns;
  __u64 queue;           // its cgroup's run queue on `cpu`
  __u64 throttle_clock;  // these three are as of `queued_ns`
  __u64 runqueue_clock;
  __u64 throttler;      // the run queue whose quota was spent, or 0
  __u64 queue_read_ns;  // 0 if it was throttled then
  __u64 ticks_ns[2];
  __u32 cpu;
  __u8 is_for_io;
  __u8 is_interruptible;
  __u8 has_ticks;
};

enum cb_culprit_kind { CB_QUOTA, CB_NEIGHBOUR, CB_IDLE_CPU, CB_DEVICE, CB_VECTOR, CB_SOFTIRQ };

struct cb_culprit_key {
  __u8 kind;
  __u8 is_own;  // the filters select it
  __u16 cpu;
  __u32 number;  // of an interrupt or softirq
  __u64 cgroup;
  union {
    char comm[16];
    __u64 quota_and_period_ns[2];
  };
};

// Added to atomically.
struct cb_culprit {
  __u64 ns;
  __u64 sampled_ns;
};

struct cb_turn {
  __u64 end_ns;
  struct cb_culprit_key who;
};

// For hard interrupts or for softirqs, and written by the hooks on those.
struct cb_interruptions {
  __u64 entered_ns;  // on a clock that stops in what can interrupt this; 0 outside one
  __u64 ns;
  __u64 own_ns;
  __u32 number;
  __u32 kind;
};

struct cb_delay_cpu {
  struct cb_interruptions hard;
  struct cb_interruptions soft;

  // Written by the switch hook.
  __u64 charged_irq_ns;
  __u64 charged_softirq_ns;
  __u64 charged_own_softirq_ns;
  struct cb_turn_delays latest;
  __u64 running_task;
  __u64 turn_count;
  struct cb_turn turns[CB_TURNS];  // who held the CPU lately
} __attribute__((aligned(64)));
