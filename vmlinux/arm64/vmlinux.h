// Made by scripts/update-vmlinux. Do not edit.
#pragma once

typedef unsigned char __u8;
typedef short unsigned int __u16;
typedef unsigned int __u32;
typedef long long unsigned int __u64;
typedef int __s32;
typedef long long int __s64;
typedef short unsigned int __be16;
typedef unsigned int __be32;
typedef unsigned int __wsum;

enum cgroup_subsys_id {
  cpu_cgrp_id = 1,
  cpuacct_cgrp_id = 2,
};

enum bpf_map_type {
  BPF_MAP_TYPE_HASH = 1,
  BPF_MAP_TYPE_ARRAY = 2,
  BPF_MAP_TYPE_PROG_ARRAY = 3,
  BPF_MAP_TYPE_PERF_EVENT_ARRAY = 4,
  BPF_MAP_TYPE_PERCPU_ARRAY = 6,
  BPF_MAP_TYPE_RINGBUF = 27,
};

enum {
  BPF_F_MMAPABLE = 1024,
};

enum {
  BPF_RB_NO_WAKEUP = 1,
  BPF_RB_FORCE_WAKEUP = 2,
};

enum {
  BPF_RB_AVAIL_DATA = 0,
  BPF_RB_RING_SIZE = 1,
};

enum {
  BPF_ANY = 0,
  BPF_NOEXIST = 1,
};

enum {
  BPF_F_USER_STACK = 256,
};

struct user_pt_regs {
  long long unsigned int regs[31];
  long long unsigned int sp;
  long long unsigned int pc;
  long long unsigned int pstate;
};

struct bpf_perf_event_data {
  struct user_pt_regs regs;
  long long unsigned int sample_period;
  long long unsigned int addr;
};

struct bpf_perf_event_value {
  long long unsigned int counter;
  long long unsigned int enabled;
  long long unsigned int running;
};

struct kernfs_node {
  const char *name;
  long long unsigned int id;
} __attribute__((preserve_access_index));

struct cgroup_root {
  int hierarchy_id;
} __attribute__((preserve_access_index));

struct cgroup_subsys_state {
  struct cgroup *cgroup;
  struct cgroup_subsys_state *parent;
} __attribute__((preserve_access_index));

struct cgroup {
  struct cgroup_subsys_state self;
  int level;
  struct kernfs_node *kn;
  struct cgroup_root *root;
} __attribute__((preserve_access_index));

struct css_set {
  struct cgroup_subsys_state *subsys[14];
} __attribute__((preserve_access_index));

struct upid {
  int nr;
  struct pid_namespace *ns;
} __attribute__((preserve_access_index));

struct pid {
  unsigned int level;
  struct upid numbers[0];
} __attribute__((preserve_access_index));

struct task_struct {
  struct task_struct *group_leader;
  struct pid *thread_pid;
  struct css_set *cgroups;
} __attribute__((preserve_access_index));
