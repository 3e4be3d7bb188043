// usage: workload COMMAND [NAME=VALUE...]
#include "workload.h"

#include <errno.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

struct Command {
  const char* name;
  void (*run)(void);
  const char* description;
  const char* defaults[6];
  bool signals_ready;  // by itself, once its set-up is done
};

static const struct Command kCommands[] = {
    {"spin",
     run_spin,
     "busy in hot() for a share of each period; locked=1 keeps the phase",
     {"seconds=1", "percent=100", "period=0.02", "locked=0", "fifo=0"}},
    {"split", run_split, "60, 30 and 10% in sixty(), thirty() and ten()", {"seconds=1"}},
    {"bad-frame", run_bad_frame, "spin with junk for a return address", {"seconds=1", "junk=0"}},
    {"rename",
     run_rename,
     "spin, take the name given in hex, spin again",
     {"hex=72656e616d6564", "before=0.2", "after=0.2"}},
    {"gaps", run_gaps, "sum the time taken from a busy loop", {"seconds=1"}},
    {"sleep", run_sleep, "sleep, waking once a period", {"seconds=1", "period=1e9"}},
    {"chain", run_chain, "measure the clock with dependent adds", {"seconds=1"}},
    {"threads", run_threads, "threads that each use so much CPU time", {"count=16", "each=0.05"}},
    {"children",
     run_children,
     "processes that each use so much CPU time, one after another",
     {"count=2000", "each=0.001"}},
    {"sleepers", run_sleepers, "processes that sleep", {"count=100", "seconds=1"}, true},
    {"crowd",
     run_crowd,
     "threads that all live at once, and then each use so much CPU time",
     {"count=25000", "each=0.0001"}},
    {"pollers",
     run_pollers,
     "threads that wake from poll once a period, to run hot() for so long",
     {"count=250", "period=0.5", "each=0.0002", "seconds=2"}},
    {"vforks", run_vforks, "children that exit at once, after a pause", {"pause=0", "seconds=1"}},
    {"udp-ping-pong",
     run_udp_ping_pong,
     "round trips between two sockets on loopback",
     {"count=100000", "other=1e9"}},
    {"map-look-ups", run_map_look_ups, "look up one entry of a BPF map", {"seconds=1"}},
    {"two-faulters",
     run_two_faulters,
     "faults in touch_pages(), then as long in hot() without any",
     {"rounds=10", "pages=5000"}},
    {"execs", run_execs, "fork and exec, one after another", {"count=1000"}},
    {"faults", run_faults, "exactly so many minor faults", {"count=100000"}},
    {"ping-pong",
     run_ping_pong,
     "round trips between two processes; the second on CPU `other`, if that is given",
     {"count=100000", "other=1e9"}},
    {"vdso", run_vdso, "call clock_gettime", {"seconds=1"}},
    {"jit",
     run_jit,
     "loop in anonymous memory; name it in /tmp/perf-PID.map after a delay",
     {"seconds=1", "delay=0.3", "name=jitted loop"}},
    {"side-band",
     run_side_band,
     "watch mmap, comm and task records on every CPU",
     {"seconds=1"},
     true},
    {"bpf-cost", run_bpf_cost, "time a loaded nmi_handler BPF program by test runs", {"id=0"}},
    {"stat-floor",
     run_stat_floor,
     "run `true` under the default view's events and hooks, empty",
     {NULL}},
    {"clock-hooks",
     run_clock_hooks,
     "hook these tracepoints with a program that only reads the clock, until killed",
     {"on=sched_switch"},
     true},
    {"hold-counters",
     run_hold_counters,
     "pin every hardware counter of a CPU",
     {"seconds=1", "cpu=0"},
     true},
    {"slow-tracepoint",
     run_slow_tracepoint,
     "call getppid under a slow BPF program on that tracepoint",
     {"seconds=1", "id=0"},
     true},
};
static const struct Command* const kCommandsEnd = kCommands + sizeof kCommands / sizeof *kCommands;

static const struct Command* command;
static const char* const* arguments;

// The value in the entry of a null-terminated list that has the same NAME as `wanted`.
static const char* find_value(const char* const* list, const char* wanted) {
  size_t length = strcspn(wanted, "=");
  for (; *list; list++) {
    if (strncmp(*list, wanted, length) == 0 && (*list)[length] == '=') return *list + length + 1;
  }
  return NULL;
}

const char* text_option(const char* name) {
  const char* given = find_value(arguments, name);
  return given ? given : find_value(command->defaults, name);
}

double option(const char* name) {
  const char* text = text_option(name);
  char* end;
  double value = strtod(text, &end);
  if (end == text || *end || !(value >= 0)) errx(2, "%s=%s is not a number", name, text);
  return value;
}

void signal_ready(void) {
  if (text_option("ready")) CHECK(write((int)option("ready"), "\n", 1) == 1);
}

void sleep_until(double deadline) {
  struct timespec time = {.tv_sec = (time_t)deadline};
  time.tv_nsec = (long)((deadline - (double)time.tv_sec) * 1e9);
  while (clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &time, NULL) == EINTR) continue;
}

static int usage(void) {
  fputs("usage: workload COMMAND [NAME=VALUE...] [ready=FD]\n\n", stderr);
  for (const struct Command* each = kCommands; each < kCommandsEnd; each++) {
    fprintf(stderr, "  %s", each->name);
    for (const char* const* text = each->defaults; *text; text++) fprintf(stderr, " %s", *text);
    fprintf(stderr, "\n      %s\n", each->description);
  }
  return 2;
}

int main(int argc, const char** argv) {
  if (argc < 2) return usage();
  for (command = kCommands; strcmp(command->name, argv[1]) != 0;) {
    if (++command == kCommandsEnd) return usage();
  }
  arguments = argv + 2;
  for (const char* const* given = arguments; *given; given++) {
    int known = find_value(command->defaults, *given) || strncmp(*given, "ready=", 6) == 0;
    if (!known || !strchr(*given, '=')) return usage();
  }
  if (!command->signals_ready) signal_ready();
  double started = start_report();
  command->run();
  finish_report(started);
}
