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

enum bpf_map_type {
  BPF_MAP_TYPE_ARRAY = 2,
};

enum {
  BPF_F_CURRENT_CPU = 4294967295,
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
