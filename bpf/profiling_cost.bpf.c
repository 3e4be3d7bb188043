// Times the work that perf does outside NMIs. An object of its own, as many kernels refuse fentry.
#include "shared.h"

#include <bpf/bpf_helpers.h>

char LICENSE[] SEC("license") = "Dual MIT/GPL";

struct {
  __uint(type, BPF_MAP_TYPE_ARRAY);
  __uint(key_size, 4);  // cpu * CB_COST_KINDS + kind
  __uint(value_size, sizeof(struct cb_cost));
  __uint(map_flags, BPF_F_MMAPABLE);
} costs SEC(".maps");

static __always_inline int pass(enum cb_cost_kind kind, int entering) {
  const __u32 key = bpf_get_smp_processor_id() * CB_COST_KINDS + kind;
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

SEC("fentry/perf_mux_hrtimer_handler")
int mux_entry(void* args) { return pass(CB_MULTIPLEXING, 1); }

SEC("fexit/perf_mux_hrtimer_handler")
int mux_exit(void* args) { return pass(CB_MULTIPLEXING, 0); }

SEC("fentry/perf_iterate_sb")
int side_band_entry(void* args) { return pass(CB_SIDE_BAND, 1); }

SEC("fexit/perf_iterate_sb")
int side_band_exit(void* args) { return pass(CB_SIDE_BAND, 0); }
