// Workloads of one thread that spins or sleeps on a schedule.
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>

#include "workload.h"

void hot(void) { BURN(); }
static void sixty(void) { BURN(); }
static void thirty(void) { BURN(); }
static void ten(void) { BURN(); }

static double earlier(double a, double b) { return a < b ? a : b; }

void spin_until_cpu_time(double seconds) {
  // This clock costs a system call, so it is read only when the time could be up.
  for (double left; (left = seconds - clock_seconds(CLOCK_THREAD_CPUTIME_ID)) > 0;) {
    repeat_until(now() + left, hot);
  }
}

void run_spin(void) {
  double period = option("period");
  double busy = period * option("percent") / 100;
  int locked = option("locked") != 0;
  const struct sched_param priority = {.sched_priority = (int)option("fifo")};
  if (priority.sched_priority > 0 && sched_setscheduler(0, SCHED_FIFO, &priority) != 0) abort();
  double start = now();
  double end = start + option("seconds");
  while (start < end) {
    repeat_until(earlier(start + busy, end), hot);
    if (busy < period) sleep_until(earlier(start + period, end));
    start = locked ? start + period : now();
  }
}

void run_bad_frame(void) {
  volatile size_t* return_address = (size_t*)__builtin_frame_address(0) + 1;
  const size_t saved = *return_address;
  *return_address = (size_t)option("junk");
  repeat_until(now() + option("seconds"), hot);
  *return_address = saved;
}

void run_split(void) {
  struct {
    const char* name;
    void (*work)(void);
    double share;
    double seconds;
  } parts[] = {{"sixty_s", sixty, 0.6, 0}, {"thirty_s", thirty, 0.3, 0}, {"ten_s", ten, 0.1, 0}};
  // Rounds are long beside a sample period, so that few samples straddle two functions.
  const int rounds = 4;
  for (int round = 0; round < rounds; round++) {
    for (int i = 0; i < 3; i++) {
      double before = cpu_seconds();
      repeat_until(now() + option("seconds") / rounds * parts[i].share, parts[i].work);
      parts[i].seconds += cpu_seconds() - before;
    }
  }
  for (int i = 0; i < 3; i++) field(parts[i].name, parts[i].seconds);
}

void run_rename(void) {
  const char* hex = text_option("hex");
  char name[16] = {0};
  for (size_t i = 0; i < sizeof name - 1 && 2 * i + 1 < strlen(hex); i++) {
    char digits[] = {hex[2 * i], hex[2 * i + 1], 0};
    name[i] = (char)strtol(digits, NULL, 16);
  }
  repeat_until(now() + option("before"), hot);
  double before = cpu_seconds();
  CHECK(prctl(PR_SET_NAME, name) == 0);
  repeat_until(now() + option("after"), hot);
  field("before_s", before);
  field("after_s", cpu_seconds() - before);
}

void run_gaps(void) {
  // A turn of the loop takes tens of nanoseconds, and any interrupt longer than this.
  const double shortest_gap = 300e-9;
  // Longer ones are other tasks or the hypervisor, whose noise would drown a cost per interrupt.
  const double longest_interrupt = 50e-6;
  double stolen = 0;
  double interrupted = 0;
  long gaps = 0;
  double end = now() + option("seconds");
  for (double last = now(); last < end;) {
    double gap = now() - last;
    last += gap;
    if (gap < shortest_gap) continue;
    gaps++;
    stolen += gap;
    if (gap < longest_interrupt) interrupted += gap;
  }
  field("gaps", (double)gaps);
  field("stolen_s", stolen);
  field("interrupted_s", interrupted);
}

void run_sleep(void) {
  double end = now() + option("seconds");
  long wakeups = 0;
  for (; now() < end; wakeups++) sleep_until(earlier(now() + option("period"), end));
  field("wakeups", (double)wakeups);
}
