// SPDX-License-Identifier: GPL-2.0
// What each CPU has truly counted.
//
// MPERF and ref-cycles tick at the TSC's rate, APERF and cycles at the CPU's clock, and all four
// stop in idle. Duty cycling stops all but MPERF in its off phases, which are too short to resolve.
// Cycles and ref-cycles also stop while the PMU is disabled, and in its NMI.
#include <asm/local.h>
#include <asm/tsc.h>

#include "simpmu.h"

// Bit 0 of the version picks the live copy. A writer fills the other copy and flips that bit.
// An NMI, which nothing interrupts, edits the live copy and adds 2.
struct versioned_clock {
  local_t version;
  struct clock copies[2];
  u64 held_tsc;  // 0 unless clock_hold is in force
};
static DEFINE_PER_CPU(struct versioned_clock, clocks);

static u64 simulated_tsc(void) {
  return mul_u64_u32_div(rdtsc(), settings.tsc_mhz * 1000, tsc_khz);
}

// Carries the remainder over, so that many short steps add up to one long one.
static u64 scale(u64 ticks, u64 numerator, u64 denominator, u64* remainder) {
  const u64 product = ticks * numerator + *remainder;
  *remainder = product % denominator;
  return product / denominator;
}

static void advance(struct clock* clock) {
  const u64 now = this_cpu_read(clocks.held_tsc) ?: simulated_tsc();
  // An NMI can come between reading the time and holding it.
  const u64 ticks = max(now, clock->tsc) - clock->tsc;
  clock->tsc += ticks;
  if (clock->is[HALTED]) return;
  const u64 cycles = scale(ticks, clock->is[MHZ] * clock->is[DUTY], settings.tsc_mhz * 100,
                           &clock->cycles_remainder);
  clock->mperf += ticks;
  clock->aperf += cycles;
  if (clock->is[PMU_DISABLED] || clock->is[IN_PMU_NMI]) return;
  clock->ref_cycles += scale(ticks, clock->is[DUTY], 100, &clock->ref_remainder);
  clock->cycles += cycles;
}

static struct clock* live_copy(void) {
  struct versioned_clock* own = this_cpu_ptr(&clocks);
  return &own->copies[local_read(&own->version) & 1];
}

bool clock_changed_since(long version) {
  barrier();
  return version != local_read(&this_cpu_ptr(&clocks)->version);
}

long clock_read(struct clock* clock) {
  struct versioned_clock* own = this_cpu_ptr(&clocks);
  long version;
  do {
    version = local_read(&own->version);
    barrier();
    *clock = own->copies[version & 1];
    advance(clock);
  } while (clock_changed_since(version));
  return version;
}

void clock_set(enum condition condition, u32 value) {
  unsigned long flags;
  raw_local_irq_save(flags);
  if (live_copy()->is[condition] != value) {
    struct versioned_clock* own = this_cpu_ptr(&clocks);
    struct clock clock;
    long version;
    do {
      version = clock_read(&clock);
      clock.is[condition] = value;
      own->copies[~version & 1] = clock;
    } while (local_cmpxchg(&own->version, version, (version + 2) ^ 1) != version);
    overflow_arm();
  }
  raw_local_irq_restore(flags);
}

void clock_hold(bool is_held) { this_cpu_write(clocks.held_tsc, is_held ? simulated_tsc() : 0); }

void clock_set_in_nmi(bool inside) {
  clock_hold(false);
  advance(live_copy());
  live_copy()->is[IN_PMU_NMI] = inside;
  local_add(2, &this_cpu_ptr(&clocks)->version);
}

void clock_start(void) {
  int cpu;
  for_each_possible_cpu(cpu) {
    per_cpu(clocks, cpu).copies[0] = (struct clock){
        .tsc = simulated_tsc(), .is = {[MHZ] = settings.mhz[cpu], [DUTY] = settings.duty}};
  }
}
