// Another perf user, which takes no samples but makes the kernel write side-band records.
#include <errno.h>
#include <linux/perf_event.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "workload.h"

// Returns null for a CPU that is offline.
static const struct perf_event_mmap_page* watch_cpu(int cpu) {
  struct perf_event_attr attr = {.type = PERF_TYPE_SOFTWARE,
                                 .size = sizeof attr,
                                 .config = PERF_COUNT_SW_DUMMY,
                                 .mmap = 1,
                                 .comm = 1,
                                 .task = 1};
  int event = (int)syscall(SYS_perf_event_open, &attr, -1, cpu, -1, 0);
  if (event < 0 && errno == ENODEV) return NULL;
  CHECK(event >= 0);
  // A read-only buffer is overwritten when full, so nobody has to drain it.
  void* buffer = mmap(NULL, (size_t)getpagesize() * (1 + 8), PROT_READ, MAP_SHARED, event, 0);
  CHECK(buffer != MAP_FAILED);
  return buffer;
}

void run_side_band(void) {
  int cpus = (int)sysconf(_SC_NPROCESSORS_CONF);
  const struct perf_event_mmap_page* buffers[cpus];
  for (int cpu = 0; cpu < cpus; cpu++) buffers[cpu] = watch_cpu(cpu);
  signal_ready();
  sleep_until(now() + option("seconds"));
  double bytes = 0;
  for (int cpu = 0; cpu < cpus; cpu++) bytes += buffers[cpu] ? (double)buffers[cpu]->data_head : 0;
  field("record_bytes", bytes);
}
