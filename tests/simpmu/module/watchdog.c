// SPDX-License-Identifier: GPL-2.0
// Stands in for the NMI watchdog, which found no PMU at boot: a pinned cycles event on each CPU.
#include <linux/cpuhotplug.h>

#include "simpmu.h"

static DEFINE_PER_CPU(struct perf_event*, watchdogs);

static void on_overflow(struct perf_event* event, struct perf_sample_data* data,
                        struct pt_regs* regs) {
  event->hw.interrupts = 0;  // so that it is never throttled
}

static int watch_cpu(unsigned int cpu) {
  struct perf_event_attr attr = {.type = PERF_TYPE_HARDWARE,
                                 .size = sizeof(attr),
                                 .config = PERF_COUNT_HW_CPU_CYCLES,
                                 .sample_period = 1000ULL * settings.tsc_mhz * settings.watchdog_ms,
                                 .pinned = 1};
  per_cpu(watchdogs, cpu) = perf_event_create_kernel_counter(&attr, cpu, NULL, on_overflow, NULL);
  return PTR_ERR_OR_ZERO(per_cpu(watchdogs, cpu));
}

static int leave_cpu(unsigned int cpu) {
  return perf_event_release_kernel(per_cpu(watchdogs, cpu));
}

int watchdog_start(void) {
  if (!settings.watchdog_ms) return 0;
  const int state = cpuhp_setup_state(CPUHP_AP_ONLINE_DYN, "simpmu:online", watch_cpu, leave_cpu);
  return min(state, 0);
}
