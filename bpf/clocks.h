// Takes a reading of this CPU. It changes no hook's state, so any hook can, in any context.
#pragma once

#include "state.h"

// A stopwatch in one word, so that an NMI never sees it half changed. Bit 0 says that it runs;
// the rest is its reading when stopped, and its reading minus the clock when running.
CB_INLINE __u64 stopwatch_read(const __u64* watch, __u64 clock) {
  const __s64 word = volatile_word(*watch);
  return (word >> 1) + (clock & cb_mask_if_negative((__u64)word << 63));
}

CB_INLINE __u64 busy_clock(const struct cb_cpu* cpu, __u64 now) {
  return settings.has_idle_clock ? now - stopwatch_read(&cpu->idle.clock, now) : now;
}

// What the probed clock has counted by `busy_ns`, as if it were a hardware counter.
CB_INLINE struct cb_probe_line probed_until(const struct cb_cpu* cpu, __u64 busy_ns) {
  __u64 version = volatile_word(cpu->probe.version);
  make_opaque(version);
  const struct cb_probe_line* line = &cpu->probe.lines[version & 1];
  const __s64 since_ns = busy_ns - line->busy_ns;
  const __u64 rate = line->rate;
  // Multiplied in two halves, so as not to overflow.
  const __u64 cycles = (since_ns >> 16) * rate + ((since_ns & 0xffff) * rate >> 16);
  return (struct cb_probe_line){busy_ns, line->cycles + cycles,
                                line->covered_ns + (since_ns & mask_if_positive(rate)), rate};
}

// Returns all ones if the read failed. Where the kernel withholds the times, the loader reads them.
CB_INLINE __u64 read_event(__u64 slot, struct cb_count* count, __u64* enabled_ns) {
  const __u64 index = (__u32)(bpf_get_smp_processor_id() * CB_MAX_COUNTERS + slot);
  if (!settings.has_counter_times) {
    const __u64 value = bpf_perf_event_read(&counters, index);
    const __u64 failed = cb_mask_if_negative(value);  // errors come in the same word as counts
    *count = (struct cb_count){value & ~failed};
    return failed;
  }
  struct bpf_perf_event_value read;
  const long error = bpf_perf_event_read_value(&counters, index, &read, sizeof(read));
  *count = (struct cb_count){read.counter, read.enabled - read.running};
  if (enabled_ns) *enabled_ns = read.enabled;
  return cb_mask_if_negative(error);
}

CB_INLINE int drops_idle_cycles(const struct cb_cpu* cpu) {
  return EXTRA(drop_idle_cycles) && cpu->drop_idle_cycles;
}

// `enabled_ns` may be null.
CB_INLINE void read_counter(const struct cb_cpu* cpu, __u64 slot, struct cb_reading* reading,
                            __u64* enabled_ns) {
  struct cb_count* count = &reading->counters[slot];
  reading->failed |= read_event(slot, count, enabled_ns) & 1ULL << slot & ~EXTRA(partial_counters);
  if (slot == settings.cycles_slot && drops_idle_cycles(cpu)) {
    count->value -= stopwatch_read(&cpu->idle.cycles, count->value);
  }
}

// The clocks of the task hooks are left to them.
CB_INLINE void read_clocks(const struct cb_cpu* cpu, struct cb_reading* reading) {
  const __u64 now = bpf_ktime_get_ns();
  const __u64 busy_ns = busy_clock(cpu, now);
  reading->clocks[CB_SPAN] = now;
  reading->clocks[CB_BUSY] = busy_ns;
  reading->clocks[CB_NMI_COUNT] = cpu->nmis.count;
  reading->clocks[CB_NMI_NS] = cpu->nmis.ns;
  reading->failed = 0;
  if (!settings.has_probe) return;
  const struct cb_probe_line probed = probed_until(cpu, busy_ns);
  reading->clocks[CB_PROBE_CYCLES] = probed.cycles;
  reading->clocks[CB_PROBE_NS] = probed.covered_ns;
}

CB_INLINE void take_reading(const struct cb_cpu* cpu, struct cb_reading* reading, __u32 count) {
  read_clocks(cpu, reading);
  cb_for_each_counter(slot, count) read_counter(cpu, slot, reading, 0);
}

// Hooks fill the other bank from here on.
CB_INLINE void finish_edge(struct cb_cpu* cpu, __u64 flags) {
  cpu->edge.nmi_claimed = cpu->nmis.claimed;
  volatile_word(cpu->edge.bank) = flags & CB_EDGE_BANK;
}
