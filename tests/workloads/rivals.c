// Other users of perf and BPF, which get in the way of a tool that measures.
#include <linux/perf_event.h>
#include <sys/ioctl.h>

#include "bpf_calls.h"
#include "workload.h"

void run_hold_counters(void) {
  enum { kMoreThanAnyPmuHas = 40 };
  struct perf_event_attr attr = {.type = PERF_TYPE_HARDWARE,
                                 .size = sizeof attr,
                                 .config = PERF_COUNT_HW_CPU_CYCLES,
                                 .pinned = 1};
  for (int i = 0; i < kMoreThanAnyPmuHas; i++)
    CHECK(syscall(SYS_perf_event_open, &attr, -1, (int)option("cpu"), -1, 0) >= 0);
  signal_ready();
  sleep_until(now() + option("seconds"));
}

// While a program of this kind runs, the kernel skips all others of its kind on that CPU.
void run_slow_tracepoint(void) {
  const struct bpf_insn code[] = {MOVE(6, 1000),
                                  {.code = BPF_JMP | BPF_CALL, .imm = BPF_FUNC_ktime_get_ns},
                                  {.code = BPF_ALU64 | BPF_SUB | BPF_K, .dst_reg = 6, .imm = 1},
                                  {.code = BPF_JMP | BPF_JNE | BPF_K, .dst_reg = 6, .off = -3},
                                  MOVE(0, 0),
                                  EXIT};
  int program = load_program_of_type(BPF_PROG_TYPE_TRACEPOINT, code, sizeof code);
  struct perf_event_attr attr = {
      .type = PERF_TYPE_TRACEPOINT, .size = sizeof attr, .config = (uint64_t)option("id")};
  int event = (int)syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0);
  CHECK(event >= 0 && ioctl(event, PERF_EVENT_IOC_SET_BPF, program) == 0);
  signal_ready();
  for (double end = now() + option("seconds"); now() < end;) getppid();
}

// The kernel keeps the sampler from running during such a call.
void run_map_look_ups(void) {
  enum { kLarge = 4000 };
  static char value[kLarge];
  request = (union bpf_attr){
      .map_type = BPF_MAP_TYPE_ARRAY, .key_size = 4, .value_size = kLarge, .max_entries = 1};
  int map = call_bpf(BPF_MAP_CREATE);
  int key = 0;
  for (double end = now() + option("seconds"); now() < end;) {
    request.map_fd = map;
    request.key = (uintptr_t)&key;
    request.value = (uintptr_t)value;
    call_bpf(BPF_MAP_LOOKUP_ELEM);
  }
}
