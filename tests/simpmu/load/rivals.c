// Other users of the PMU. An EVENT is cycles or ref-cycles.
#include <linux/perf_event.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>

#include "load.h"

static int open_event(const char* name, int cpu, struct perf_event_attr attr) {
  attr.size = sizeof attr;
  attr.type = PERF_TYPE_HARDWARE;
  attr.config =
      strcmp(name, "ref-cycles") ? PERF_COUNT_HW_CPU_CYCLES : PERF_COUNT_HW_REF_CPU_CYCLES;
  const int event = (int)syscall(SYS_perf_event_open, &attr, -1, cpu, -1, 0);
  CHECK(event >= 0);
  return event;
}

void run_hold(char** arguments) {
  for (int cpu = 0; cpu < sysconf(_SC_NPROCESSORS_ONLN); cpu++) {
    for (int i = 0; i < atoi(arguments[1]); i++)
      open_event(arguments[0], cpu, (struct perf_event_attr){.pinned = 1});
  }
  signal_ready();
  pause();
}

void run_count(char** arguments) {
  const struct perf_event_attr attr = {.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED |
                                                      PERF_FORMAT_TOTAL_TIME_RUNNING};
  const int event = open_event(arguments[0], sched_getcpu(), attr);
  usleep((useconds_t)(atof(arguments[1]) * 1e6));
  struct {
    __u64 count, enabled_ns, running_ns;
  } reading;
  CHECK(read(event, &reading, sizeof reading) == sizeof reading);
  field("running_percent", 100.0 * (double)reading.running_ns / (double)reading.enabled_ns);
}

static void burn(void) { BURN(); }

void run_sample(char** arguments) {
  const struct perf_event_attr attr = {.sample_period = atoll(arguments[0])};
  const int event = open_event("cycles", sched_getcpu(), attr);
  signal_ready();
  repeat_until(now() + atof(arguments[1]), burn);
  close(event);
}
