// Times the work that perf does outside NMIs. An object of its own, as many kernels refuse fentry.
#include "shared.h"

#include <bpf/bpf_helpers.h>

char LICENSE[] SEC("license") = "Dual MIT/GPL";

struct {
  __uint(type, BPF_MAP_TYPE_ARRAY);
  __uint(key_size, 4);  // the CPU
  __uint(value_size, sizeof(struct cb_cost));
  __uint(map_flags, BPF_F_MMAPABLE);
} costs SEC(".maps");

static __always_inline int pass(int entering) {
  const __u32 key = bpf_get_smp_processor_id();
  struct cb_cost* cost = bpf_map_lookup_elem(&costs, &key);
  if (!cost) return 0;
  const __u64 now = bpf_ktime_get_ns();
  if (!entering && cost->entered_ns) {
    cost->calls++;
    cost->total_ns += now - cost->entered_ns;
  }
  cost->entered_ns = entering ? now : 0;
  return 0;
}

// The loader chooses the function, and one of the two pairs.
SEC("fentry")
int work_entry(void* args) { return pass(1); }

SEC("fexit")
int work_exit(void* args) { return pass(0); }

// Returning 0 would hide the hit from other users of a kprobe.
SEC("kprobe")
int kprobe_entry(void* args) { return pass(1) + 1; }

SEC("kretprobe")
int kprobe_exit(void* args) { return pass(0) + 1; }
