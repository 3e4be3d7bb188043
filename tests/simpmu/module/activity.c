// SPDX-License-Identifier: GPL-2.0
// Tells the clock when its CPU halts, wakes or runs a task with a clock rate of its own.
#include <linux/tracepoint.h>

#include "simpmu.h"

enum { POLL_STATE = 0, LEAVING_IDLE = -1, FIRST = 100, LAST = 0 };

static u16 task_mhz[PID_MAX_DEFAULT];

static u16* mhz_of(const struct task_struct* task) {
  return &task_mhz[task->pid % PID_MAX_DEFAULT];
}

static void run_as(const struct task_struct* task) {
  clock_set(MHZ, *mhz_of(task) ?: settings.mhz[smp_processor_id()]);
  clock_set(DUTY, settings.duty);
}

void activity_refresh(void) { run_as(current); }

void activity_set_task_mhz(u32 mhz) {
  preempt_disable();
  *mhz_of(current) = mhz;
  run_as(current);
  preempt_enable();
}

static void on_idle_entry(void* data, int state, unsigned int cpu) {
  if (state != LEAVING_IDLE && state != POLL_STATE) clock_set(HALTED, true);
}

static void on_idle_exit(void* data, int state, unsigned int cpu) {
  if (state == LEAVING_IDLE) clock_set(HALTED, false);
}

static void on_interrupt(void* data) { clock_set(HALTED, false); }

static void before_switch(void* data) { clock_hold(true); }

static void on_switch(void* data, bool preempt, struct task_struct* prev,
                      struct task_struct* next) {
  run_as(next);
  clock_hold(false);
}

static void on_fork(void* data, struct task_struct* parent, struct task_struct* child) {
  *mhz_of(child) = *mhz_of(parent);
}

// As on real hardware, counters stop after all other probes of idle entry have run, and start
// before any probe of a wake-up.
static const struct {
  const char* tracepoint;
  void* probe;
  int priority;
} hooks[] = {
    {"cpu_idle", on_idle_entry, LAST},
    {"cpu_idle", on_idle_exit, FIRST},
    {"sched_switch", on_switch, LAST},
    {"sched_switch", before_switch, FIRST},
    {"sched_process_fork", on_fork, LAST},
    {"local_timer_entry", on_interrupt, FIRST},
    {"reschedule_entry", on_interrupt, FIRST},
    {"call_function_entry", on_interrupt, FIRST},
    {"call_function_single_entry", on_interrupt, FIRST},
    {"irq_work_entry", on_interrupt, FIRST},
    {"x86_platform_ipi_entry", on_interrupt, FIRST},
    {"irq_handler_entry", on_interrupt, FIRST},
};

static void hook(struct tracepoint* tracepoint, void* unused) {
  for (int i = 0; i < ARRAY_SIZE(hooks); i++) {
    if (strcmp(tracepoint->name, hooks[i].tracepoint) != 0) continue;
    WARN_ON(tracepoint_probe_register_prio(tracepoint, hooks[i].probe, NULL, hooks[i].priority));
  }
}

void activity_start(void) { for_each_kernel_tracepoint(hook, NULL); }
