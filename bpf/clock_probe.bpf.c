// Measures the clock without a PMU, by timing dependent additions of one cycle each.
#include "clocks.h"

enum {
  ROUND_CYCLES = 64,  // with fewer, an in-order core feels the loop
  SHORT_CYCLES = 128,
  EXTRA_CYCLES = 1024,
  FASTEST_NS = EXTRA_CYCLES / 7,  // 7 GHz
  SLOWEST_NS = EXTRA_CYCLES * 5,  // 200 MHz
  CLOCK_READ_CYCLES = 256,        // any slower, and the clock source is emulated or external
  FULL_TRUST = 8,
  FINE = 256,  // parts of a nanosecond
};

// Registers only: cores fold chains of immediates. The loop's own work runs beside the chain.
CB_INLINE __u64 time_chain(long rounds) {
  const __u64 start = bpf_ktime_get_ns();
  // A constant to the verifier, which is quick with those. The core must wait for the clock.
  __u64 one = start;
  asm volatile("%0 &= 0\n%0 |= 1" : "+r"(one));
  __u64 sum = one;
  do {
    asm volatile(".rept %2\n%0 += %1\n.endr" : "+&r"(sum) : "r"(one), "i"(ROUND_CYCLES));
    rounds--;
    make_opaque(rounds);
  } while (rounds > 0);
  return bpf_ktime_get_ns() - start;
}

CB_INLINE int is_within(__u32 value, __u32 centre, __u32 margin) {
  return value - centre + margin <= 2 * margin;
}

// How long the extra cycles of the long chain take; the cost of reading the clock cancels out.
// An NMI or a stolen vCPU spoils one timing, so two must agree. No earlier reading has a say in
// that, and so a real change of clock is never taken for an outlier. 0 if implausible.
CB_INLINE __u32 measure_chain(void) {
  // One copy of the code times all five: a short chain to warm it up, then short and long twice.
  __u32 first_short = 0, first = 0, second_short = 0, second = 0;
#pragma nounroll
  for (long pass = 0; pass < 5; pass++) {
    make_opaque(pass);
    const long is_long = 0x14 >> pass & 1;
    const __u32 time = time_chain((SHORT_CYCLES + is_long * EXTRA_CYCLES) / ROUND_CYCLES);
    first_short = first;
    first = second_short;
    second_short = second;
    second = time;
  }
  first -= first_short;
  second -= second_short;
  const __u32 grain = 2 * settings.clock_step_ns;
  if (first < FASTEST_NS || first > SLOWEST_NS || !is_within(second, first, grain + first / 32))
    return 0;
  const __u32 both = first + second;
  const __u32 longest_shorts = both * (SHORT_CYCLES + CLOCK_READ_CYCLES) / EXTRA_CYCLES + grain;
  return first_short + second_short > longest_shorts ? 0 : both * FINE / 2;
}

// Returns the rate from now on.
CB_INLINE __u64 weigh_timing(struct cb_probe* probe, __u64 time, __u64 rate) {
  if (!time) {
    probe->rejected++;
    probe->trust = greater((__s64)probe->trust - 1, 0);
    return rate & mask_if_positive(probe->trust);
  }
  probe->accepted++;
  probe->trust = lesser(probe->trust + 1, FULL_TRUST);
  // Small steps are the clock source's grain, and are smoothed. Large ones are followed at once.
  if (is_within(probe->chain_time, time, time / 32 + 2 * settings.clock_step_ns * FINE)) {
    time = (3 * probe->chain_time + time) / 4;
  }
  probe->chain_time = time;
  return ((__u64)EXTRA_CYCLES * FINE << 16) / time;
}

// Runs when a timer expires, so it wakes no CPU, and a busy one takes its tick anyway. Unlike
// local_timer_entry, that tracepoint fires for the timers of Hyper-V, Xen and arm64 too.
HOOK(clock_probe)(void* args) {
  struct cb_cpu* cpu = this_cpu();
  if (!cpu) return 0;
  struct cb_probe* probe = &cpu->probe;
  const __u64 now = bpf_ktime_get_ns();
  const __u64 busy_ns = busy_clock(cpu, now);
  // Until the first good reading, try again at the next few chances.
  const __u64 is_settled = mask_if_positive(probe->accepted | probe->rejected / FULL_TRUST);
  const __s64 wait_ns =
      lesser(probe->lines[probe->version & 1].busy_ns + CB_PROBE_EVERY_BUSY_NS - busy_ns,
             probe->last_ns + CB_PROBE_EVERY_NS - now);
  // The loader has a copy of this program, for a CPU without ticks. One can interrupt the other.
  if ((mask_if_positive(wait_ns) & is_settled) | probe->is_running) return 0;
  probe->is_running = 1;
  compiler_barrier();
  probe->last_ns = now;
  const __u64 time = measure_chain();
  struct cb_probe_line line = probed_until(cpu, busy_ns);
  line.rate = weigh_timing(probe, time, line.rate);
  __u64 next = probe->version + 1;
  make_opaque(next);
  probe->lines[next & 1] = line;
  compiler_barrier();
  volatile_word(probe->version) = next;
  compiler_barrier();
  probe->is_running = 0;
  return 0;
}
