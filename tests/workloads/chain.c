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

void run_chain(void) {
  enum { kMostReadings = 1 << 22 };
  static double readings[kMostReadings];
  size_t count = 0;
  double end = now() + option("seconds");
  do readings[count++] = read_mhz();
  while (now() < end && count < kMostReadings);
  qsort(readings, count, sizeof *readings, compare_readings);
  field("mhz", readings[count / 2]);
  field("p10_mhz", readings[count / 10]);
  field("p90_mhz", readings[count * 9 / 10]);
}
