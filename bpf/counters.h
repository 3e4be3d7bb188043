// Reading this CPU's perf events.
#pragma once

#include "state.h"

static __always_inline __u64 counter_slot(__u32 index) {
  return bpf_get_smp_processor_id() * CB_MAX_COUNTERS + index;
}

// False if the read failed. The helper returns errors in the same word as counts.
static __always_inline int read_raw_value(__u32 index, __u64* value) {
  *value = bpf_perf_event_read(&counters, counter_slot(index));
  return *value < (__u64)-4095;
}

static __always_inline int drops_idle_cycles(const struct cb_cpu* cpu) {
  return settings.drop_idle_cycles && cpu->drop_idle_cycles;
}

static __always_inline void drop_idle_cycles(const struct cb_cpu* cpu, __u32 index, __u64* value) {
  if (drops_idle_cycles(cpu) && index == CB_CYCLES) {
    *value -= stopwatch_read(&cpu->idle_cycles, *value);
  }
}

static __always_inline int read_value(const struct cb_cpu* cpu, __u32 index, __u64* value) {
  if (!read_raw_value(index, value)) return 0;
  drop_idle_cycles(cpu, index, value);
  return 1;
}

// Where the kernel withholds the times they stay 0, and the loader reads them itself.
static __always_inline int read_count(const struct cb_cpu* cpu, __u32 index,
                                      struct cb_count* count) {
  if (!settings.has_counter_times) return read_value(cpu, index, &count->value);
  if (bpf_perf_event_read_value(&counters, counter_slot(index), (void*)count, sizeof(*count))) {
    return 0;
  }
  drop_idle_cycles(cpu, index, &count->value);
  return 1;
}
