// SPDX-License-Identifier: GPL-2.0
// The core PMU: a few counters that events compete for. A hybrid CPU has two such PMUs.
#include "simpmu.h"

DEFINE_PER_CPU(struct counters, counters);
static struct sim_pmu pmus[2];

// Every event is a fixed multiple of cycles or of ref-cycles.
static u64 core_count(const struct perf_event* event, const struct clock* clock) {
  static const u32 cycles_per_event[PERF_COUNT_HW_MAX] = {
      [PERF_COUNT_HW_CPU_CYCLES] = 1,
      [PERF_COUNT_HW_BRANCH_INSTRUCTIONS] = 4,
      [PERF_COUNT_HW_STALLED_CYCLES_BACKEND] = 5,
      [PERF_COUNT_HW_CACHE_REFERENCES] = 10,
      [PERF_COUNT_HW_STALLED_CYCLES_FRONTEND] = 20,
      [PERF_COUNT_HW_CACHE_MISSES] = 100,
      [PERF_COUNT_HW_BRANCH_MISSES] = 400};
  if (event->hw.config == PERF_COUNT_HW_REF_CPU_CYCLES) return clock->ref_cycles;
  if (event->hw.config == PERF_COUNT_HW_INSTRUCTIONS) return clock->cycles * 2;
  return clock->cycles / cycles_per_event[event->hw.config];
}

static bool is_supported(u64 id) {
  if (id == PERF_COUNT_HW_REF_CPU_CYCLES) return settings.ref_cycles;
  if (id == PERF_COUNT_HW_STALLED_CYCLES_FRONTEND || id == PERF_COUNT_HW_STALLED_CYCLES_BACKEND)
    return settings.amd;
  return id <= PERF_COUNT_HW_BRANCH_MISSES;
}

static u64 id_of_raw_event(u64 code) {
  if (code == 0x3c) return PERF_COUNT_HW_CPU_CYCLES;
  if (code == 0xc0) return PERF_COUNT_HW_INSTRUCTIONS;
  return code == 0x300 ? PERF_COUNT_HW_REF_CPU_CYCLES : PERF_COUNT_HW_MAX;
}

// Intel has a fixed counter each for cycles, instructions and ref-cycles, and through Ice Lake
// ref-cycles fits no other. `wanted` is the number of events of each id.
static bool fits(const int* wanted) {
  int general = 0;
  if (wanted[PERF_COUNT_HW_REF_CPU_CYCLES] > 1 && !settings.ref_any) return false;
  for (int id = 0; id < PERF_COUNT_HW_MAX; id++) {
    const bool has_fixed = id <= PERF_COUNT_HW_INSTRUCTIONS || id == PERF_COUNT_HW_REF_CPU_CYCLES;
    general += max(wanted[id] - (has_fixed && !settings.amd), 0);
  }
  return general <= settings.counters;
}

static bool group_fits(struct perf_event* event) {
  int wanted[PERF_COUNT_HW_MAX] = {};
  struct perf_event *leader = event->group_leader, *sibling;
  wanted[event->hw.config]++;
  if (leader == event) return fits(wanted);
  if (leader->pmu == event->pmu) wanted[leader->hw.config]++;
  for_each_sibling_event(sibling, leader) {
    if (sibling->pmu == event->pmu) wanted[sibling->hw.config]++;
  }
  return fits(wanted);
}

static int core_init(struct perf_event* event) {
  const struct perf_event_attr* attr = &event->attr;
  struct hw_perf_event* hw = &event->hw;
  const bool is_raw = attr->type == event->pmu->type;
  const u64 id = is_raw ? id_of_raw_event(attr->config) : (u32)attr->config;
  if ((!is_raw && attr->type != PERF_TYPE_HARDWARE) || !is_supported(id)) return -ENOENT;
  if (event->cpu >= 0 && !cpumask_test_cpu(event->cpu, &sim_pmu_of(event->pmu)->cpus))
    return -ENOENT;
  if (has_branch_stack(event) || attr->precise_ip) return -EOPNOTSUPP;
  hw->config = id;
  hw->event_base = BIT_ULL(settings.width) - 1;
  if (!is_sampling_event(event)) {
    // As on x86, a counting event interrupts at half its range, so that no wrap goes unseen.
    hw->sample_period = hw->last_period = hw->event_base >> 1;
    local64_set(&hw->period_left, hw->sample_period);
  }
  if (!group_fits(event)) return -EINVAL;
  count_one(OPENED);
  if (attr->pinned) count_one(OPENED_PINNED);
  if (!attr->exclude_guest) count_one(OPENED_FOR_GUESTS);
  return 0;
}

static int core_add(struct perf_event* event, int flags) {
  struct perf_event** events = this_cpu_ptr(&counters)->events;
  int wanted[PERF_COUNT_HW_MAX] = {}, free_slot = -1;
  wanted[event->hw.config]++;
  for (int slot = 0; slot < MAX_EVENTS; slot++) {
    if (events[slot]) {
      wanted[events[slot]->hw.config]++;
    } else {
      free_slot = slot;
    }
  }
  if (free_slot < 0 || !fits(wanted)) {
    count_one(REFUSED);
    return -EINVAL;
  }
  event->hw.state = PERF_HES_STOPPED | PERF_HES_UPTODATE;
  event->hw.idx = free_slot;
  barrier();
  WRITE_ONCE(events[free_slot], event);
  if (flags & PERF_EF_START) counter_start(event, PERF_EF_RELOAD);
  return 0;
}

static void core_del(struct perf_event* event, int flags) {
  counter_stop(event, PERF_EF_UPDATE);
  WRITE_ONCE(this_cpu_ptr(&counters)->events[event->hw.idx], NULL);
}

static bool serves(const struct pmu* pmu, int cpu) {
  return cpumask_test_cpu(cpu, &sim_pmu_of(pmu)->cpus);
}

static void set_disabled(const struct pmu* pmu, bool is_disabled) {
  if (serves(pmu, smp_processor_id()) && !in_nmi()) clock_set(PMU_DISABLED, is_disabled);
}
static void core_disable(struct pmu* pmu) { set_disabled(pmu, true); }
static void core_enable(struct pmu* pmu) { set_disabled(pmu, false); }

#if KERNEL_SINCE(6, 2)
static bool core_filter(struct pmu* pmu, int cpu) { return !serves(pmu, cpu); }
#else
static int core_filter(struct perf_event* event) { return serves(event->pmu, smp_processor_id()); }
#endif

static int register_core_pmu(struct sim_pmu* own, const char* name, int type) {
  struct pmu* pmu = &own->pmu;
  own->count = core_count;
  pmu->task_ctx_nr = perf_hw_context;
  pmu->event_init = core_init;
  pmu->add = core_add;
  pmu->del = core_del;
  pmu->pmu_enable = core_enable;
  pmu->pmu_disable = core_disable;
#if KERNEL_SINCE(6, 2)
  pmu->filter = core_filter;
#else
  pmu->filter_match = core_filter;
  if (settings.hybrid) pmu->capabilities |= PERF_PMU_CAP_HETEROGENEOUS_CPUS;
#endif
#ifdef PERF_PMU_CAP_EXTENDED_HW_TYPE
  if (settings.hybrid) pmu->capabilities |= PERF_PMU_CAP_EXTENDED_HW_TYPE;
#endif
  const int error = register_pmu(
      own, name, type, settings.hybrid ? "cpus" : NULL,
      FILES("cpu-cycles", "event=0x3c", "instructions", "event=0xc0", "ref-cycles", "event=0x300"));
  if (error) return error;
#if !KERNEL_SINCE(6, 2)
  // Hardware PMUs share one context per CPU, which must name the PMU of that CPU.
  int cpu;
  for_each_cpu(cpu, &own->cpus) per_cpu_ptr(pmu->pmu_cpu_context, cpu)->ctx.pmu = pmu;
#endif
  return 0;
}

// The upper half of a hybrid machine's CPUs are the small cores.
int core_pmus_start(void) {
  int cpu;
  for_each_possible_cpu(cpu) {
    cpumask_set_cpu(cpu, &pmus[settings.hybrid && cpu >= nr_cpu_ids / 2].cpus);
  }
  if (!settings.hybrid) return register_core_pmu(&pmus[0], "cpu", PERF_TYPE_RAW);
  return register_core_pmu(&pmus[0], "cpu_core", PERF_TYPE_RAW)
             ?: register_core_pmu(&pmus[1], "cpu_atom", -1);
}
