// SPDX-License-Identifier: GPL-2.0
// The PMUs whose registers run freely and take no counter: msr, power and the C-states.
#include "simpmu.h"

enum { MSR_TSC = 0, MSR_APERF = 1, MSR_MPERF = 2, MSR_SMI = 4, ENERGY_PACKAGE = 2 };
enum { SMIS_PER_SECOND = 10, PACKAGE_WATTS = 50, WATTS_PER_SOCKET_NUMBER = 10, RAM_WATTS = 5 };
#define JOULES_PER_COUNT "2.3283064365386962890625e-10"

static u64 ticks_per_second(void) { return settings.tsc_mhz * 1000000ULL; }

static u64 msr_count(const struct perf_event* event, const struct clock* clock) {
  if (event->hw.config == MSR_APERF) return clock->aperf;
  if (event->hw.config == MSR_MPERF) return clock->mperf;
  if (event->hw.config == MSR_SMI) return clock->tsc * SMIS_PER_SECOND / ticks_per_second();
  return clock->tsc;
}

static u64 energy_count(const struct perf_event* event, const struct clock* clock) {
  const int socket = topology_physical_package_id(event->cpu);
  const u64 watts = event->hw.config == ENERGY_PACKAGE
                        ? PACKAGE_WATTS + WATTS_PER_SOCKET_NUMBER * socket
                        : RAM_WATTS;
  return mul_u64_u64_div_u64(clock->tsc, watts << 32, ticks_per_second());
}

// A core spends all its idle time in C6, and a package a quarter of all time.
static u64 core_c6_count(const struct perf_event* event, const struct clock* clock) {
  return clock->tsc - clock->mperf;
}
static u64 package_c6_count(const struct perf_event* event, const struct clock* clock) {
  return clock->tsc / 4;
}

static struct sim_pmu msr = {.count = msr_count}, power = {.count = energy_count},
                      cstate_core = {.count = core_c6_count},
                      cstate_pkg = {.count = package_c6_count};

static bool has_msr(u64 config) {
  if (config == MSR_APERF || config == MSR_MPERF) return settings.aperf;
  return config == MSR_TSC || config == MSR_SMI;
}

static int free_init(struct perf_event* event) {
  if (event->attr.type != event->pmu->type) return -ENOENT;
  if (is_sampling_event(event)) return -EINVAL;
  if (event->pmu == &msr.pmu ? !has_msr(event->attr.config) : event->cpu < 0) return -EINVAL;
  event->hw.config = event->attr.config;
  event->hw.event_base = U64_MAX;
  return 0;
}

static int free_add(struct perf_event* event, int flags) {
  event->hw.state = PERF_HES_STOPPED | PERF_HES_UPTODATE;
  if (flags & PERF_EF_START) counter_start(event, 0);
  return 0;
}

static int register_free_pmu(struct sim_pmu* own, const char* name, const char* const* events) {
  own->pmu.task_ctx_nr = own == &msr ? perf_sw_context : perf_invalid_context;
  own->pmu.capabilities = PERF_PMU_CAP_NO_INTERRUPT | PERF_PMU_CAP_NO_EXCLUDE;
  own->pmu.event_init = free_init;
  own->pmu.add = free_add;
  own->pmu.del = counter_stop;
  return register_pmu(own, name, -1, own == &msr ? NULL : "cpumask", events);
}

int free_pmus_start(void) {
  const char* const* msr_events =
      FILES("tsc", "event=0x00", "aperf", "event=0x01", "mperf", "event=0x02", "smi", "event=0x04");
  const char* const* energy_events =
      FILES("energy-pkg", "event=0x02", "energy-pkg.scale", JOULES_PER_COUNT, "energy-pkg.unit",
            "Joules", "energy-ram", "event=0x03", "energy-ram.scale", JOULES_PER_COUNT,
            "energy-ram.unit", "Joules");
  const char* const* c6_event = FILES("c6-residency", "event=0x02");
  int cpu;
  for_each_online_cpu(cpu) {
    if (cpu == cpumask_first(topology_sibling_cpumask(cpu)))
      cpumask_set_cpu(cpu, &cstate_core.cpus);
    if (cpu == cpumask_first(topology_core_cpumask(cpu))) cpumask_set_cpu(cpu, &power.cpus);
  }
  cstate_pkg.cpus = power.cpus;
  return register_free_pmu(&msr, "msr", msr_events)                    ?:
         register_free_pmu(&power, "power", energy_events)             ?:
         register_free_pmu(&cstate_core, "cstate_core", c6_event)      ?:
         register_free_pmu(&cstate_pkg, "cstate_pkg", c6_event);
}
