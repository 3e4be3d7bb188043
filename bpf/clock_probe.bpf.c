// Measures the clock without a PMU, by timing dependent additions of one cycle each.
#include "clocks.h"

enum {
  ROUND_CYCLES = 64,  // with fewer, an in-order core feels the loop
  SHORT_CYCLES = 128,
  EXTRA_CYCLES = 1024,
  FASTEST_NS = EXTRA_CYCLES / 7,  // 7 GHz
  SLOWEST_NS = EXTRA_CYCLES * 5,  // 200 MHz
  CLOCK_READ_CYCLES = 256,        // any slower, and the clock source is emulated or external
  FIRST_TRIES = 8,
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

// All ones if `value` is from `least` to `most`.
CB_INLINE __u64 mask_if_between(__s64 value, __s64 least, __s64 most) {
  return ~cb_mask_if_negative((value - least) | (most - value));
}

// How long the extra cycles of the long chain take; the cost of reading the clock cancels out.
// An NMI or a stolen vCPU spoils one timing, so two must agree. No earlier reading has a say in
// that, and so a real change of clock is never taken for an outlier. 0 if implausible.
CB_INLINE __u64 measure_chain(void) {
  // One copy of the code times all five: a short chain to warm it up, then short and long twice.
  // The plan has a byte for each, which the verifier follows faster than an index.
  const __u64 brief = SHORT_CYCLES / ROUND_CYCLES;
  const __u64 pair = brief | (brief + EXTRA_CYCLES / ROUND_CYCLES) << 8;
  __u64 first_short = 0, first = 0, second_short = 0, second = 0;
#pragma nounroll
  for (__u64 plan = brief | pair << 8 | pair << 24; plan; plan >>= 8) {
    make_opaque(plan);
    const __u64 time = time_chain(plan & 31);
    first_short = first;
    first = second_short;
    second_short = second;
    second = time;
  }
  first -= first_short;
  second -= second_short;
  const __u64 grain = 2ULL * settings.clock_step_ns;
  const __u64 margin = grain + first / 32;
  const __u64 both = first + second;
  const __u64 longest_shorts = both * (SHORT_CYCLES + CLOCK_READ_CYCLES) / EXTRA_CYCLES + grain;
  return both * FINE / 2 & mask_if_between(first, FASTEST_NS, SLOWEST_NS) &
         mask_if_between(second, first - margin, first + margin) &
         mask_if_between(first_short + second_short, 0, longest_shorts);
}

// Returns the rate from now on.
CB_INLINE __u64 weigh_timing(struct cb_probe* probe, __u64 time, __u64 rate) {
  if (!time) {
    probe->rejected++;
    probe->trust >>= 1;
    return rate & mask_if_positive(probe->trust);
  }
  probe->accepted++;
  probe->trust = probe->trust << 1 | 3;  // even a first reading outlasts one spoiled timing
  // Small steps are the clock source's grain, and are smoothed. Large ones are followed at once.
  const __u64 margin = time / 32 + 2ULL * FINE * settings.clock_step_ns;
  const __u64 last = probe->chain_time;
  time = choose(mask_if_between(last, time - margin, time + margin), (3 * last + time) / 4, time);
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
  const __u64 is_settled = mask_if_positive(probe->accepted | probe->rejected / FIRST_TRIES);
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
