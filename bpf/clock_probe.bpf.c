// Measures the clock without a PMU, by timing dependent additions of one cycle each.
#include "idle.h"

#define ADDITIONS(count) ".rept " #count "\n%0 += %1\n.endr"

enum {
  EXTRA_CYCLES = 1024,
  FASTEST_NS = EXTRA_CYCLES / 7,  // 7 GHz
  SLOWEST_NS = EXTRA_CYCLES * 5,  // 200 MHz
  CLOCK_STEP_NS = 11,             // the TSC of AMD processors moves every 10 ns
  CLOCK_READ_CYCLES = 256,        // any slower, and the clock source is emulated or external
  FULL_TRUST = 8,
};

// Registers only: cores fold chains of immediates. Global, so that it is verified once.
__noinline int time_chain(int with_extra) {
  const __u64 start = bpf_ktime_get_ns();
  __u64 sum = start;
  if (with_extra) asm volatile(ADDITIONS(1024) : "+r"(sum) : "r"(start));
  asm volatile(ADDITIONS(128) : "+r"(sum) : "r"(start));
  return (int)(bpf_ktime_get_ns() - start);
}

// How long the extra cycles took; the cost of reading the clock cancels out. 0 if implausible.
static __always_inline __u32 time_extra_cycles(void) {
  const __u32 short_ns = time_chain(0);
  const __u32 extra_ns = time_chain(1) - short_ns;
  if (extra_ns < FASTEST_NS || extra_ns > SLOWEST_NS) return 0;
  return (__u64)short_ns * EXTRA_CYCLES > (__u64)extra_ns * (128 + CLOCK_READ_CYCLES) ? 0
                                                                                      : extra_ns;
}

static __always_inline __u32 distance(__u32 a, __u32 b) { return a > b ? a - b : b - a; }

// An NMI or a stolen vCPU spoils one timing, so two must agree. No earlier reading has a say in
// that, and so a real change of clock is never taken for an outlier.
static __always_inline __u32 measure_rate(void) {
  time_chain(1);  // warms the caches
  const __u32 first = time_extra_cycles();
  const __u32 second = time_extra_cycles();
  if (!first || !second || distance(first, second) > 2 * CLOCK_STEP_NS + first / 32) return 0;
  return (2 * EXTRA_CYCLES << 16) / (first + second);
}

static __always_inline void take_reading(struct cb_cpu* cpu) {
  const __u32 rate = measure_rate();
  if (!rate) {
    cpu->totals.probe_rejected++;
    if (cpu->probe_trust) cpu->probe_trust--;
    if (!cpu->probe_trust) cpu->probe_rate = 0;
    return;
  }
  cpu->totals.probe_accepted++;
  if (cpu->probe_trust < FULL_TRUST) cpu->probe_trust++;
  // Small steps are the clock source's grain, and are smoothed. Large ones are followed at once.
  const int is_noise = distance(rate, cpu->probe_rate) < rate / 16;
  cpu->probe_rate = is_noise ? (3 * cpu->probe_rate + rate + 2) / 4 : rate;
}

SEC("raw_tp")
int clock_probe(void* args) {
  struct cb_cpu* cpu = this_cpu();
  if (!cpu || !begin_update(cpu)) return 0;
  const __u64 now = bpf_ktime_get_ns();
  const __u64 busy = busy_clock(cpu, now);
  count_probed_cycles(cpu, busy);
  take_reading(cpu);
  // Until the first good reading, try again at the next few chances.
  if (cpu->totals.probe_accepted || cpu->totals.probe_rejected >= FULL_TRUST) {
    cpu->probe_mark = (struct cb_mark){.time_ns = now, .busy_ns = busy};
  }
  end_update(cpu);
  return 0;
}
