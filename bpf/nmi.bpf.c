// Sums NMIs and the time in their handlers. The tracepoint fires once for each handler.
#include "identity.h"

CB_MAP(nmi_banks, ARRAY, 4, sizeof(struct cb_nmi_bank), BPF_F_MMAPABLE);  // at cpu * 2 + bank

// Global, so that the code after the loop is verified once, not once for each outcome.
__noinline int handler_index(struct cb_cpu* cpu, __u64 address) {
  if (!cpu) return 0;
#pragma nounroll
  for (int index = 0; index < CB_NMI_HANDLERS - 1; index++) {
    if (cpu->nmi_handlers[index] == address) return index;
    if (cpu->nmi_handlers[index]) continue;
    cpu->nmi_handlers[index] = address;
    return index;
  }
  return CB_NMI_HANDLERS - 1;
}

// The inverse is nmi_bucket_floor in user/model.
static __always_inline __u64 bucket_of(__u64 ns) {
  __u64 shift = 0;
#pragma unroll
  for (int step = 16; step; step /= 2) {
    const __u64 rest = ns >> shift >> step >> CB_NMI_STEP_BITS;
    shift += step & mask_if_positive(rest);
  }
  return (shift << CB_NMI_STEP_BITS) + (ns >> shift);
}

static __always_inline void note_slow_nmi(struct cb_nmi_bank* bank, __u32 index, __u32 ns) {
  const __u64 weakest = bank->slowest_floor_index;
  if (weakest >= CB_SLOWEST_NMIS) return;
  struct cb_slow_nmi* entry = &bank->slowest[weakest];
  entry->time_ns = bpf_ktime_get_ns();
  entry->duration_ns = ns;
  entry->handler = index;
  entry->pid = current_pid();
  entry->idle_task = in_idle_task();
  bpf_get_current_comm(entry->comm, sizeof(entry->comm));
  bank->slowest_floor_ns = ns;
#pragma unroll
  for (int i = 0; i < CB_SLOWEST_NMIS; i++) {
    if (bank->slowest[i].duration_ns >= bank->slowest_floor_ns) continue;
    bank->slowest_floor_ns = bank->slowest[i].duration_ns;
    bank->slowest_floor_index = i;
  }
}

static __always_inline int sum_call(const __u64* args, int in_detail) {
  struct cb_cpu* cpu = this_cpu();
  if (!cpu) return 0;
  const __u32 ns = args[1];  // the kernel narrowed it to 32 bits
  const int handled = (int)args[2] > 0;
  __u64 index = handler_index(cpu, args[0]);
  make_opaque(index);
  if (index >= CB_NMI_HANDLERS) return 0;

  // Every NMI walks the same list, so a handler that runs again marks the next NMI.
  const __u32 bit = index < CB_NMI_HANDLERS - 1 ? 1U << index : 0;
  if (!cpu->nmi_handlers_run || cpu->nmi_handlers_run & bit) {
    cpu->totals.nmi_count++;
    cpu->nmi_handlers_run = 0;
    cpu->nmi_was_claimed = 0;
  }
  cpu->nmi_handlers_run |= bit;
  if (handled && !cpu->nmi_was_claimed) {
    cpu->totals.nmi_claimed++;
    cpu->nmi_was_claimed = 1;
  }
  cpu->totals.nmi_ns += ns;
  if (!in_detail) return 0;

  const __u32 key = bpf_get_smp_processor_id() * 2 + cpu->bank;
  struct cb_nmi_bank* bank = bpf_map_lookup_elem(&nmi_banks, &key);
  if (!bank) return 0;
  struct cb_nmi_handler* handler = &bank->handlers[index];
  handler->calls++;
  handler->handled += handled;
  handler->total_ns += ns;
  if (ns > handler->max_ns) handler->max_ns = ns;
  __u64 bucket = bucket_of(ns);
  make_opaque(bucket);
  if (bucket < CB_NMI_BUCKETS) handler->buckets[bucket]++;
  if (ns > bank->slowest_floor_ns) note_slow_nmi(bank, index, ns);
  return 0;
}

// Two programs, as a verifier spends time even on code that a setting switches off.
SEC("raw_tp/nmi_handler")
int on_nmi(__u64* args) { return sum_call(args, 0); }

SEC("raw_tp/nmi_handler")
int on_nmi_handler(__u64* args) { return sum_call(args, 1); }
