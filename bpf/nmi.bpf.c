// Sums NMIs and the time in their handlers. The tracepoint fires once for each handler.
#include "identity.h"
#include "nmi_layout.h"

extern struct map nmi_banks;  // struct cb_nmi_bank, at cpu * 2 + bank

// Handlers get their places in the order in which they are first seen. The result goes through
// memory, or the verifier would check the rest of the hook once for each place.
CB_INLINE __u64 handler_index(struct cb_nmis* nmis, __u64 address) {
  __u64* place = nmis->handlers;
  volatile_word(nmis->index) = 0;
#pragma nounroll
  for (int index = 1; index < CB_NMI_HANDLERS; index++, place++) {
    if (!*place) *place = address;
    if (*place == address) break;
    volatile_word(nmis->index) = index;
  }
  return volatile_word(nmis->index);
}

CB_INLINE void note_slow_nmi(struct cb_nmi_bank* bank, __u32 index, __u32 ns) {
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

CB_INLINE int sum_call(const __u64* args, int in_detail) {
  struct cb_cpu* cpu = this_cpu();
  if (!cpu) return 0;
  struct cb_nmis* nmis = &cpu->nmis;
  const __u32 ns = args[1];  // the kernel narrowed it to 32 bits
  const __u64 handled = one_if_positive((int)args[2]);
  __u64 index = handler_index(nmis, args[0]);
  make_opaque(index);
  if (index >= CB_NMI_HANDLERS) return 0;

  // Every NMI walks the same list, so a handler that runs again marks the next NMI.
  const __u64 bit = 1ULL << index & ((1 << (CB_NMI_HANDLERS - 1)) - 1);
  const __u64 is_same_nmi =
      mask_if_positive(nmis->handlers_run) & ~mask_if_positive(nmis->handlers_run & bit);
  const __u64 was_claimed = nmis->was_claimed & is_same_nmi;
  nmis->count += 1 & ~is_same_nmi;
  nmis->handlers_run = (nmis->handlers_run & is_same_nmi) | bit;
  nmis->claimed += handled & ~was_claimed;
  nmis->was_claimed = handled | was_claimed;
  nmis->ns += ns;
  if (!in_detail) return 0;

  const __u32 key = bpf_get_smp_processor_id() * 2 + cpu->edge.bank;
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
HOOK(on_nmi)(__u64* args) { return sum_call(args, 0); }

HOOK(on_nmi_handler)(__u64* args) { return sum_call(args, 1); }
