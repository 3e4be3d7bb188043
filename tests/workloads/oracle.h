// Clocks, the busy loop and the JSON line that every workload uses.
#pragma once

#include <err.h>
#include <stdio.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

#define CHECK(condition)                        \
  do {                                          \
    if (!(condition)) err(1, "%s", #condition); \
  } while (0)

// Tens of microseconds of work in the function that uses it. Beside that, the clock read
// between two calls is negligible in a profile.
#define BURN() \
  for (int burnt = 0; burnt < 20000; burnt++) __asm__ volatile("")

static inline double clock_seconds(clockid_t clock) {
  struct timespec time;
  CHECK(clock_gettime(clock, &time) == 0);
  return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static inline double now(void) { return clock_seconds(CLOCK_MONOTONIC); }

static inline double cpu_seconds(void) { return clock_seconds(CLOCK_PROCESS_CPUTIME_ID); }

static inline double timeval_seconds(struct timeval time) {
  return (double)time.tv_sec + (double)time.tv_usec / 1e6;
}

static inline void repeat_until(double deadline, void (*work)(void)) {
  while (now() < deadline) work();
}

// Ends the JSON line. A workload's own fields come first, through field().
static inline void finish_report(double started) {
  double ended = now();
  printf("\"pid\": %d, \"cpu_s\": %.9f, \"wall_s\": %.9f, \"ended_s\": %.9f}\n", getpid(),
         cpu_seconds(), ended - started, ended);
}

// The line stays in the buffer until it is whole, so a killed workload prints nothing.
static inline double start_report(void) {
  putchar('{');
  return now();
}

static inline void field(const char* name, double value) { printf("\"%s\": %.15g, ", name, value); }
