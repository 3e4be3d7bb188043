// The floor under any BPF tool: what the kernel charges for the least hooks and events.
#include <linux/perf_event.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/wait.h>

#include "bpf_calls.h"
#include "workload.h"

static void attach(int program, const char* tracepoint) {
  request.raw_tracepoint.name = (uintptr_t)tracepoint;
  request.raw_tracepoint.prog_fd = program;
  call_bpf(BPF_RAW_TRACEPOINT_OPEN);
}

static int open_software_event(int event, int cpu) {
  struct perf_event_attr attr = {.type = PERF_TYPE_SOFTWARE, .size = sizeof attr, .config = event};
  int fd = (int)syscall(SYS_perf_event_open, &attr, -1, cpu, -1, PERF_FLAG_FD_CLOEXEC);
  CHECK(fd >= 0);
  return fd;
}

static void attach_default_hooks(void) {
  const char* tracepoints[] = {"cpu_idle",
                               "local_timer_entry",
                               "irq_handler_entry",
                               "call_function_single_entry",
                               "call_function_entry",
                               "hrtimer_expire_entry",
                               "nmi_handler"};
  for (size_t i = 0; i < sizeof tracepoints / sizeof *tracepoints; i++)
    attach(load_empty_program(), tracepoints[i]);
}

void run_stat_floor(void) {
  const int events[] = {PERF_COUNT_SW_CPU_CLOCK, PERF_COUNT_SW_CONTEXT_SWITCHES,
                        PERF_COUNT_SW_CPU_MIGRATIONS, PERF_COUNT_SW_PAGE_FAULTS};
  int cpus = (int)sysconf(_SC_NPROCESSORS_ONLN);
  for (int cpu = 0; cpu < cpus; cpu++) {
    for (size_t i = 0; i < sizeof events / sizeof *events; i++) open_software_event(events[i], cpu);
  }
  attach_default_hooks();
  char* const command[] = {"true", NULL};
  pid_t child;
  CHECK(posix_spawnp(&child, command[0], NULL, NULL, command, environ) == 0);
  CHECK(waitpid(child, NULL, 0) == child);
}

// Whatever times a switch or a wake-up must at least read the clock there.
void run_clock_hooks(void) {
  const struct bpf_insn code[] = {{.code = BPF_JMP | BPF_CALL, .imm = BPF_FUNC_ktime_get_ns}, EXIT};
  const int program = load_program(code, sizeof code);
  char* tracepoints = strdup(text_option("on"));
  for (char* rest = tracepoints; rest;) attach(program, strsep(&rest, ","));
  free(tracepoints);
  signal_ready();
  pause();
}
