// What is kept for each thread.
#pragma once

#include "identity.h"

// Grows whenever any task's cgroup or selection may have changed.
extern __u32 task_generation;

// Looks the current task up anew, and starts a new row if its name, cgroup or ids have changed.
int describe(struct cb_cpu* cpu, struct thread* thread, int occasion);

// Null if the map is full.
static __always_inline struct thread* current_thread(void) {
  const __u64 task = bpf_get_current_task();
  struct thread* thread = bpf_map_lookup_elem(&threads, &task);
  if (thread) return thread;
  bpf_map_update_elem(&threads, &task, zeros, BPF_NOEXIST);
  return bpf_map_lookup_elem(&threads, &task);
}
