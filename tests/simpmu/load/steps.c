// `load run`: a cycle of timed steps, each at a clock rate of its own.
#include <sched.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "load.h"

enum { kMaxSteps = 16 };

struct Step {
  char kind;
  unsigned mhz, microseconds;
  double spent_s;
};

// The barriers keep the two functions apart, and each caller's frame on the stack.
#define SPINNER(caller, function)                                      \
  __attribute__((noipa)) void function(double end) {                   \
    while (now() < end)                                                \
      for (int i = 0; i < 1000; i++) __asm__ volatile("# " #function); \
  }                                                                    \
  __attribute__((noipa)) void caller(double end) {                     \
    function(end);                                                     \
    __asm__ volatile("");                                              \
  }
SPINNER(caller_a, func_a)
SPINNER(caller_b, func_b)

static void rename_self(void) { CHECK(prctl(PR_SET_NAME, "renamer") == 0); }

static void fork_child(void) {
  const pid_t child = fork();
  if (child == 0) _exit(0);
  CHECK(child > 0 && waitpid(child, NULL, 0) == child);
}

static void take_step(struct Step* step) {
  if (step->mhz) request(SIMPMU_SET_TASK_MHZ, step->mhz);
  const double start = now(), end = start + step->microseconds / 1e6;
  switch (step->kind) {
    case 'a':
      caller_a(end);
      break;
    case 'b':
      caller_b(end);
      break;
    case 's':
      usleep(step->microseconds);
      break;
    case 'r':
      repeat_until(end, rename_self);
      break;
    case 'f':
      repeat_until(end, fork_child);
      break;
    case 'i':
      request(SIMPMU_SLOW_IPI, step->microseconds);
      break;
    case 'p':
      CHECK(sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){.sched_priority = 1}) == 0);
      usleep(step->microseconds);
      break;
    default:
      errx(2, "%c is no kind of step", step->kind);
  }
  step->spent_s += now() - start;
}

void run_steps(char** arguments) {
  const double end = now() + atof(*arguments++);
  struct Step steps[kMaxSteps] = {};
  int count = 0;
  for (struct Step* step = steps; *arguments; arguments++, step++) {
    if (++count > kMaxSteps) errx(2, "more than %d steps", kMaxSteps);
    if (sscanf(*arguments, "%c:%u:%u", &step->kind, &step->mhz, &step->microseconds) != 3)
      errx(2, "%s is not KIND:MHZ:MICROSECONDS", *arguments);
  }
  signal_ready();
  while (now() < end) {
    for (int i = 0; i < count; i++) take_step(&steps[i]);
  }
  printf("\"steps_s\": [");
  for (int i = 0; i < count; i++) printf("%s%.6f", i ? ", " : "", steps[i].spent_s);
  printf("], ");
}
