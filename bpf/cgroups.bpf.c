// Reports cgroups as they come and go, so that even a short-lived one has a name, and so that the
// filter follows one that is made anew.
#include "kernel_memory.h"

// If the ring is full, the loader scans the hierarchy when it meets the unknown id.
CB_INLINE int report_cgroup(__u64 cgroup, int removed) {
  struct cb_cgroup_record record = {.header = {.type = CB_CGROUP_RECORD, .id = removed}};
  long size = 1;
  if (settings.has_kernel_types) {
    record.cgroup = cgroup_key(cgroup);
    record.parent = cgroup_key(parent_cgroup(cgroup));
    const __u64 name = WORD(WORD(cgroup, cgroup_node), node_name);
    size = bpf_probe_read_kernel_str(record.name, sizeof(record.name), (void*)name);
  }
  if (size <= 0) return 0;
  bpf_ringbuf_output(&notices, &record, sizeof(record) - sizeof(record.name) + 1 + (__u8)(size - 1),
                     EXTRA(filter_cgroups) ? BPF_RB_FORCE_WAKEUP : wake_up_if_filling());
  return 0;
}

HOOK(on_cgroup_named)(__u64* args) { return report_cgroup(args[0], 0); }

HOOK(on_cgroup_rmdir)(__u64* args) { return report_cgroup(args[0], 1); }
