// Measures the clock without a PMU, by timing dependent additions of one cycle each.
#include "idle.h"

enum {
  ROUND_CYCLES = 128,
  EXTRA_ROUNDS = 8,
  EXTRA_CYCLES = EXTRA_ROUNDS * ROUND_CYCLES,
  FASTEST_NS = EXTRA_CYCLES / 7,  // 7 GHz
  SLOWEST_NS = EXTRA_CYCLES * 5,  // 200 MHz
  CLOCK_READ_CYCLES = 256,        // any slower, and the clock source is emulated or external
  FULL_TRUST = 8,
  FINE = 256,  // parts of a nanosecond
};

// Registers only: cores fold chains of immediates. The loop's own work runs beside the chain.
// Global, so that it is verified once.
__noinline int time_chain(int extra_rounds) {
  const __u64 start = bpf_ktime_get_ns();
  __u64 sum = start;
  int round = 0;
  do {
    asm volatile(".rept %2\n%0 += %1\n.endr" : "+r"(sum) : "r"(start), "i"(ROUND_CYCLES));
    round++;
    make_opaque(round);
  } while (round <= extra_rounds && round <= EXTRA_ROUNDS);
  return (int)(bpf_ktime_get_ns() - start);
}

// How long the extra cycles took; the cost of reading the clock cancels out. 0 if implausible.
static __always_inline __u32 time_extra_cycles(void) {
  const __u32 short_ns = time_chain(0);
  const __u32 extra_ns = time_chain(EXTRA_ROUNDS) - short_ns;
  if (extra_ns < FASTEST_NS || extra_ns > SLOWEST_NS) return 0;
  const __u32 longest_short_ns = extra_ns * (ROUND_CYCLES + CLOCK_READ_CYCLES) / EXTRA_CYCLES;
  return short_ns > longest_short_ns + settings.clock_step_ns ? 0 : extra_ns;
}

static __always_inline __u32 distance(__u32 a, __u32 b) { return a > b ? a - b : b - a; }

// An NMI or a stolen vCPU spoils one timing, so two must agree. No earlier reading has a say in
// that, and so a real change of clock is never taken for an outlier.
static __always_inline __u32 measure(void) {
  time_chain(1);  // warms the caches
  const __u32 first = time_extra_cycles();
  const __u32 second = time_extra_cycles();
  if (!first || !second || distance(first, second) > 2 * settings.clock_step_ns + first / 32)
    return 0;
  return (first + second) * FINE / 2;
}

static __always_inline void take_reading(struct cb_cpu* cpu) {
  __u32 time = measure();
  if (!time) {
    cpu->totals.probe_rejected++;
    if (cpu->probe_trust) cpu->probe_trust--;
    if (!cpu->probe_trust) cpu->probe_rate = 0;
    return;
  }
  cpu->totals.probe_accepted++;
  if (cpu->probe_trust < FULL_TRUST) cpu->probe_trust++;
  // Small steps are the clock source's grain, and are smoothed. Large ones are followed at once.
  if (cpu->probe_rate &&
      distance(time, cpu->probe_time) < time / 32 + 2 * settings.clock_step_ns * FINE) {
    time = (3 * cpu->probe_time + time) / 4;
  }
  cpu->probe_time = time;
  cpu->probe_rate = ((__u64)EXTRA_CYCLES * FINE << 16) / time;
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
