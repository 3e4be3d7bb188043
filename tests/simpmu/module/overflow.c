// SPDX-License-Identifier: GPL-2.0
// Overflows as real, asynchronous NMIs: HPET comparator N sends CPU N a message in NMI mode, and
// the kernel's own perf_event_nmi_handler calls us as it would the PMU's driver.
#include <linux/delay.h>
#include <linux/io.h>
#include <linux/kprobes.h>
#include <linux/static_call.h>

#include "simpmu.h"
// This one needs the kernel's other headers first.
#include <asm/nmi.h>

enum { HPET_ADDRESS = 0xfed00000, HPET_PERIOD_FS = 4, HPET_CONFIG = 0x10, HPET_COUNTER = 0xf0 };
enum { TIMER_COMPARATOR = 8, TIMER_MESSAGE = 0x10, TIMER_TARGET = 0x14 };
enum { TIMER_ON = 4, TIMER_32_BIT = 0x100, TIMER_SENDS = 0x4000, TIMER_CAN_SEND = 0x8000 };
enum { NMI_MESSAGE = 0x400, APIC_ADDRESS = 0xfee00000, LONGEST_WAIT = 1 << 30, SHORTEST_WAIT = 3 };

struct alarm_state {
  bool is_set;
  u32 due;
};
static DEFINE_PER_CPU(struct alarm_state, alarms);
static void __iomem* hpet;
static u32 hpet_khz;
static int (*report_overflow)(struct perf_event*, struct perf_sample_data*, struct pt_regs*);

static void __iomem* timer_of(int cpu) { return hpet + 0x100 + 0x20 * cpu; }

static struct perf_event* running_event(int slot) {
  struct perf_event* event = READ_ONCE(this_cpu_ptr(&counters)->events[slot]);
  return event && !(event->hw.state & PERF_HES_STOPPED) ? event : NULL;
}

// HPET ticks until the event overflows, or U64_MAX for a counting event that is far from it.
static u64 ticks_to_overflow(const struct perf_event* event, const struct clock* clock) {
  const struct sim_pmu* pmu = sim_pmu_of(event->pmu);
  const struct hw_perf_event* hw = &event->hw;
  const u64 unread = (pmu->count(event, clock) - local64_read(&hw->prev_count)) & hw->event_base;
  const s64 left = local64_read(&hw->period_left) - unread;
  if (left >= 1LL << 36) return U64_MAX;
  const struct clock one_ms = {.cycles = 10ULL * clock->is[MHZ] * clock->is[DUTY],
                               .ref_cycles = 10ULL * settings.tsc_mhz * clock->is[DUTY]};
  return max(left, 0LL) * hpet_khz / max(pmu->count(event, &one_ms), 1ULL);
}

static void set_alarm(u64 ticks) {
  struct alarm_state* alarm = this_cpu_ptr(&alarms);
  void __iomem* timer = timer_of(smp_processor_id());
  const bool is_wanted = ticks != U64_MAX;
  if (is_wanted) {
    alarm->due = readl(hpet + HPET_COUNTER) + min_t(u64, ticks, LONGEST_WAIT) + SHORTEST_WAIT;
    writel(alarm->due, timer + TIMER_COMPARATOR);
  }
  if (is_wanted == alarm->is_set) return;
  alarm->is_set |= is_wanted;
  writel(TIMER_32_BIT | TIMER_SENDS | (is_wanted ? TIMER_ON : 0), timer);
  alarm->is_set = is_wanted;
}

// Sets this CPU's comparator to its next overflow.
void overflow_arm(void) {
  struct clock clock;
  long version;
  do {
    u64 soonest = U64_MAX;
    version = clock_read(&clock);
    for (int slot = 0; slot < MAX_EVENTS && !clock.is[HALTED] && !clock.is[PMU_DISABLED]; slot++) {
      const struct perf_event* event = running_event(slot);
      if (event) soonest = min(soonest, ticks_to_overflow(event, &clock));
    }
    set_alarm(soonest);
  } while (clock_changed_since(version));
}

static int serve_overflows(struct pt_regs* regs) {
  int served = 0;
  for (int slot = 0; slot < MAX_EVENTS; slot++) {
    struct perf_event* event = running_event(slot);
    struct perf_sample_data data;
    if (!event) continue;
    counter_read(event);
    if (local64_read(&event->hw.period_left) > 0) continue;
    perf_sample_data_init(&data, 0, event->hw.last_period);
    counter_reload(event);
    served++;
    if (report_overflow(event, &data, regs)) counter_stop(event, 0);
  }
  return served;
}

static int handle_nmi(struct pt_regs* regs) {
  const struct alarm_state* alarm = this_cpu_ptr(&alarms);
  struct clock clock;
  count_one(NMIS);
  if (!alarm->is_set || (s32)(readl(hpet + HPET_COUNTER) - alarm->due) < 0) return 0;
  count_one(CLAIMED_NMIS);
  clock_set_in_nmi(true);
  clock_read(&clock);
  clock_hold(true);
  const int served = clock.is[PMU_DISABLED] ? 0 : serve_overflows(regs);
  if (settings.nmi_us) udelay(settings.nmi_us);
  clock_set_in_nmi(false);
  overflow_arm();
  return served ?: 1;
}

// AMD kernels offer each NMI to a second perf handler of this name.
static int perf_ibs_nmi_handler(unsigned int type, struct pt_regs* regs) { return NMI_DONE; }

static int start_hpet(void) {
  int cpu;
  hpet = ioremap(HPET_ADDRESS, 0x400);
  if (!hpet) return -ENOMEM;
  const u32 timers = (readl(hpet) >> 8 & 31) + 1;
  if (readl(hpet + HPET_CONFIG) || timers < nr_cpu_ids || !(readl(timer_of(0)) & TIMER_CAN_SEND)) {
    pr_err("simpmu: needs hpet=disable, and from QEMU hpet.msi=on and a timer for each CPU\n");
    return -EBUSY;
  }
  hpet_khz = 1000000000000ULL / readl(hpet + HPET_PERIOD_FS);
  for_each_possible_cpu(cpu) {
    writel(NMI_MESSAGE, timer_of(cpu) + TIMER_MESSAGE);
    writel(APIC_ADDRESS | cpu_physical_id(cpu) << 12, timer_of(cpu) + TIMER_TARGET);
    writel(TIMER_32_BIT | TIMER_SENDS, timer_of(cpu));
  }
  writel(1, hpet + HPET_CONFIG);
  return 0;
}

// Finds a symbol that the kernel does not export.
static void* lookup(const char* name) {
  struct kprobe probe = {.symbol_name = "kallsyms_lookup_name"};
  if (register_kprobe(&probe)) return NULL;
  unsigned long (*lookup_name)(const char*) = (void*)probe.addr;
  unregister_kprobe(&probe);
  void* address = (void*)lookup_name(name);
  if (!address) pr_err("simpmu: this kernel has no %s\n", name);
  return address;
}

int overflow_start(void) {
  static struct nmiaction pmi = {.name = "PMI", .list = LIST_HEAD_INIT(pmi.list)};
  static struct nmiaction ibs = {
      .name = "perf_ibs", .list = LIST_HEAD_INIT(ibs.list), .handler = perf_ibs_nmi_handler};
  void* call_key = lookup("__SCK__x86_pmu_handle_irq");
  void* call_trampoline = lookup("__SCT__x86_pmu_handle_irq");
  atomic_t* active_events = lookup("active_events");
  report_overflow = lookup("perf_event_overflow");
  pmi.handler = lookup("perf_event_nmi_handler");
  if (!call_key || !call_trampoline || !active_events || !report_overflow || !pmi.handler)
    return -ENOENT;
  const int error = start_hpet();
  if (error) return error;
  __static_call_update(call_key, call_trampoline, handle_nmi);
  atomic_inc(active_events);
  WARN_ON(__register_nmi_handler(NMI_LOCAL, &pmi));
  WARN_ON(settings.amd && __register_nmi_handler(NMI_LOCAL, &ibs));
  return 0;
}
