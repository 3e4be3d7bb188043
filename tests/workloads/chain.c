// Measures the clock from user space: a dependent register-to-register add takes one cycle.
#include <stdlib.h>

#include "workload.h"

#if defined(__x86_64__)
#define ADD "add %[step], %[sum]\n"
#define LOOP "dec %[turns]\n jnz 1b\n"
#elif defined(__aarch64__)
#define ADD "add %[sum], %[sum], %[step]\n"
#define LOOP "subs %[turns], %[turns], #1\n b.ne 1b\n"
#endif

// About 50 microseconds, so that most readings see no interrupt.
static double read_mhz(void) {
  enum { kAddsPerTurn = 250, kTurns = 600 };
  long sum = 0;
  long step = 1;
  long turns = kTurns;
  double started = now();
  __asm__ volatile("1:\n .rept 250\n" ADD ".endr\n" LOOP
                   : [sum] "+&r"(sum), [turns] "+&r"(turns)
                   : [step] "r"(step)
                   : "cc");
  double seconds = now() - started;
  CHECK(sum == (long)kAddsPerTurn * kTurns);
  return (double)sum / seconds / 1e6;
}

static int compare_readings(const void* a, const void* b) {
  return (*(const double*)a > *(const double*)b) - (*(const double*)a < *(const double*)b);
}

// The median of a few neighbours, which leaves out those that were interrupted.
static double read_undisturbed_mhz(void) {
  enum { kReadings = 7 };
  double readings[kReadings];
  for (int i = 0; i < kReadings; i++) readings[i] = read_mhz();
  qsort(readings, kReadings, sizeof *readings, compare_readings);
  return readings[kReadings / 2];
}

// A mean over time, as some hosts change their clock many times a second.
void run_chain(void) {
  const double started = now();
  const double end = started + option("seconds");
  double megacycles = 0;
  double last = started;
  while (last < end) {
    const double mhz = read_undisturbed_mhz();
    const double previous = last;
    last = now();
    megacycles += mhz * (last - previous);
  }
  field("mhz", megacycles / (last - started));
}
