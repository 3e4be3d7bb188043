// SPDX-License-Identifier: GPL-2.0
// A simulated x86 PMU whose true counts are known. For throwaway QEMU guests only.
#pragma once

#include <linux/module.h>
#include <linux/perf_event.h>
#include <linux/version.h>

#define KERNEL_SINCE(major, minor) (LINUX_VERSION_CODE >= KERNEL_VERSION(major, minor, 0))

enum { MAX_CPUS = 16, MAX_EVENTS = 32 };

// settings.c: the module's parameters, which tests/simpmu/README.md describes.
struct settings {
  bool amd, hybrid, aperf, ref_cycles, ref_any, unseen;
  uint tsc_mhz, mhz[MAX_CPUS], duty, counters, width, nmi_us, watchdog_ms;
};
extern struct settings settings;

// clock.c: what each CPU has truly counted.
enum condition { MHZ, DUTY, HALTED, PMU_DISABLED, IN_PMU_NMI, CONDITIONS };
struct clock {
  u64 tsc, mperf, aperf, ref_cycles, cycles;
  u64 cycles_remainder, ref_remainder;
  u32 is[CONDITIONS];
};
void clock_start(void);
// Reads this CPU's clock. The result is a version for clock_changed_since.
long clock_read(struct clock* clock);
bool clock_changed_since(long version);
void clock_set(enum condition condition, u32 value);
// While it is held, all reads see one instant. Emulated CPUs take turns, and a turn that ended
// between two reads would put milliseconds between them, where real hardware has nanoseconds.
void clock_hold(bool is_held);
void clock_set_in_nmi(bool inside);

// activity.c: follows idle time and task switches.
void activity_start(void);
void activity_refresh(void);
void activity_set_task_mhz(u32 mhz);

// registry.c: PMUs and their files in sysfs.
struct sim_pmu {
  struct pmu pmu;
  struct cpumask cpus;
  u64 (*count)(const struct perf_event* event, const struct clock* clock);
};
static inline struct sim_pmu* sim_pmu_of(const struct pmu* pmu) {
  return container_of(pmu, struct sim_pmu, pmu);
}
// File names and their contents in turn.
#define FILES(...) ((const char* const[]){__VA_ARGS__, NULL})
int register_pmu(struct sim_pmu* pmu, const char* name, int type, const char* cpus_file,
                 const char* const* events);
int refresh_event_files(void);

// counter.c: one event's count.
void counter_read(struct perf_event* event);
void counter_start(struct perf_event* event, int flags);
void counter_stop(struct perf_event* event, int flags);
void counter_reload(struct perf_event* event);

// core_pmu.c and free_pmus.c
struct counters {
  struct perf_event* events[MAX_EVENTS];
};
DECLARE_PER_CPU(struct counters, counters);
int core_pmus_start(void);
int free_pmus_start(void);

// overflow.c: NMIs.
int overflow_start(void);
void overflow_arm(void);

// truth.c: /proc/simpmu.
enum tally {
  NMIS,
  CLAIMED_NMIS,
  OPENED,
  OPENED_PINNED,
  OPENED_FOR_GUESTS,
  REFUSED,
  MISSED,
  TALLIES
};
DECLARE_PER_CPU(u64[TALLIES], tallies);
#define count_one(tally) this_cpu_inc(tallies[tally])
int truth_start(void);

int watchdog_start(void);
int device_start(void);
int unseen_start(void);
