// Measures the clock without a PMU, by timing dependent additions of one cycle each.
#include "idle.h"

enum {
  ROUND_CYCLES = 64,  // more take longer to verify; with fewer, an in-order core feels the loop
  SHORT_CYCLES = 128,
  EXTRA_CYCLES = 1024,
  LONG_CYCLES = SHORT_CYCLES + EXTRA_CYCLES,
  FASTEST_NS = EXTRA_CYCLES / 7,  // 7 GHz
  SLOWEST_NS = EXTRA_CYCLES * 5,  // 200 MHz
  CLOCK_READ_CYCLES = 256,        // any slower, and the clock source is emulated or external
  FULL_TRUST = 8,
  FINE = 256,  // parts of a nanosecond
};

// Registers only: cores fold chains of immediates. The loop's own work runs beside the chain.
// Global, so that it is verified once.
__noinline int time_chain(__u32 cycles) {
  const __u64 start = bpf_ktime_get_ns();
  // A constant to the verifier, which is quick with those. The core must wait for the clock.
  __u64 one = start;
  asm volatile("%0 &= 0\n%0 |= 1" : "+r"(one));
  __u64 sum = one;
  long rounds = cycles / ROUND_CYCLES % 32;  // the verifier needs a bound
  do {
    asm volatile(".rept %2\n%0 += %1\n.endr" : "+&r"(sum) : "r"(one), "i"(ROUND_CYCLES));
    rounds--;
    make_opaque(rounds);
  } while (rounds > 0);
  return (int)(bpf_ktime_get_ns() - start);
}

static __always_inline int is_within(__u32 value, __u32 centre, __u32 margin) {
  return value - centre + margin <= 2 * margin;
}

// How long the extra cycles of the long chain take; the cost of reading the clock cancels out.
// An NMI or a stolen vCPU spoils one timing, so two must agree. No earlier reading has a say in
// that, and so a real change of clock is never taken for an outlier. 0 if implausible.
static __always_inline __u32 measure(void) {
  time_chain(2 * SHORT_CYCLES);  // warms the caches
  const __u32 first_short = time_chain(SHORT_CYCLES);
  const __u32 first = time_chain(LONG_CYCLES) - first_short;
  const __u32 second_short = time_chain(SHORT_CYCLES);
  const __u32 second = time_chain(LONG_CYCLES) - second_short;
  const __u32 grain = 2 * settings.clock_step_ns;
  if (first < FASTEST_NS || first > SLOWEST_NS || !is_within(second, first, grain + first / 32))
    return 0;
  const __u32 both = first + second;
  const __u32 longest_shorts = both * (SHORT_CYCLES + CLOCK_READ_CYCLES) / EXTRA_CYCLES + grain;
  return first_short + second_short > longest_shorts ? 0 : both * FINE / 2;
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
      is_within(cpu->probe_time, time, time / 32 + 2 * settings.clock_step_ns * FINE)) {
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
