// Reads the few kernel structures that no helper gives, at the offsets that the loader found.
// Use these only if settings.has_kernel_types. A bad address reads as 0.
#pragma once

#include "state.h"

CB_INLINE __u64 word_at(__u64 address) {
  __u64 word;
  bpf_probe_read_kernel(&word, sizeof(word), (void*)address);
  return word;
}

CB_INLINE __u32 int_at(__u64 address) {
  __u32 number;
  bpf_probe_read_kernel(&number, sizeof(number), (void*)address);
  return number;
}

#define WORD(base, member) word_at((base) + settings.offsets.member)
#define INT(base, member) int_at((base) + settings.offsets.member)

// A member of the current task, which is `task`. Reading it in place spares a helper's 30 ns.
#define IN_PLACE(type, offset) (*(const type*)((const char*)bpf_get_current_task_btf() + (offset)))
#define OWN_WORD(task, offset) \
  (settings.has_task_pointer ? IN_PLACE(__u64, offset) : word_at((task) + (offset)))
#define OWN_INT(task, offset) \
  (settings.has_task_pointer ? IN_PLACE(__u32, offset) : int_at((task) + (offset)))

// The entry of a struct pid for the namespace that is as deeply nested as ours.
CB_INLINE __u64 pid_entry(__u64 pid) {
  return pid + settings.offsets.pid_numbers +
         globals.loader_namespace_level * settings.offsets.upid_size;
}

// 0 for a task outside our namespace.
CB_INLINE __u32 tid_in_our_namespace(__u64 task) {
  const __u64 pid = WORD(task, task_pid);
  const __u64 entry = pid_entry(pid);
  const __u64 is_outside =
      cb_mask_if_negative(INT(pid, pid_level) - globals.loader_namespace_level) |
      mask_if_different(WORD(entry, upid_namespace), globals.loader_namespace);
  return INT(entry, upid_number) & ~is_outside;
}

CB_INLINE __u32 pid_of(__u64 task) {
  return EXTRA(in_pid_namespace) ? tid_in_our_namespace(WORD(task, task_leader))
                                 : INT(task, task_tgid);
}

CB_INLINE __u64 cgroup_id(__u64 cgroup) { return WORD(WORD(cgroup, cgroup_node), node_id); }

CB_INLINE __u64 cgroup_key(__u64 cgroup) {
  return (__u64)INT(WORD(cgroup, cgroup_root), root_number) << CB_HIERARCHY_SHIFT |
         cgroup_id(cgroup);
}

// 0 for the root. A cgroup starts with its own controller state, which the loader checks.
CB_INLINE __u64 parent_cgroup(__u64 cgroup) { return WORD(cgroup, cgroup_parent); }

CB_INLINE __u64 cgroup_of(__u64 task, int hierarchy) {
  const __u64 entry = WORD(WORD(task, task_css_set), css_set_entries[hierarchy]);
  return hierarchy == 0 ? entry : WORD(entry, css_cgroup);
}
