// Matches the cgroup filter, and reports cgroups as they come and go, so that even a short-lived
// one has a name.
#include "identity.h"

// Global, so that its loops are verified once for each program.
__noinline int cgroup_is_selected(void) {
  for (int level = 0; settings.cgroup_filter[0] && level < MAX_CGROUP_DEPTH; level++) {
    const __u64 ancestor = bpf_get_current_ancestor_cgroup_id(level);
    if (ancestor == settings.cgroup_filter[0]) return 1;
    if (!ancestor) break;
  }
#pragma unroll
  for (int hierarchy = 1; hierarchy < CB_HIERARCHIES; hierarchy++) {
    if (!settings.cgroup_filter[hierarchy]) continue;
    struct cgroup* cgroup = current_v1_cgroup(hierarchy);
    for (int step = 0; cgroup && step < MAX_CGROUP_DEPTH; step++) {
      if (cgroup_key(cgroup) == settings.cgroup_filter[hierarchy]) return 1;
      cgroup = parent_cgroup(cgroup);
    }
  }
  return 0;
}

// If the ring is full, the loader scans the hierarchy when it meets the unknown id.
static __always_inline int report_cgroup(struct cgroup* cgroup, int removed) {
  struct cb_cgroup_record record = {
      .header = {.type = CB_CGROUP_RECORD, .id = removed},
      .cgroup = cgroup_key(cgroup),
      .parent = cgroup_key(parent_cgroup(cgroup)),
  };
  const long size =
      bpf_probe_read_kernel_str(record.name, sizeof(record.name), BPF_CORE_READ(cgroup, kn, name));
  if (size > 0) send_record(&record, sizeof(record) - sizeof(record.name) + 1 + (__u8)(size - 1));
  return 0;
}

SEC("raw_tp")
int on_cgroup_named(__u64* args) { return report_cgroup((struct cgroup*)args[0], 0); }

SEC("raw_tp/cgroup_rmdir")
int on_cgroup_rmdir(__u64* args) { return report_cgroup((struct cgroup*)args[0], 1); }
