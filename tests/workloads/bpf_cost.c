// Times a loaded nmi_handler program without any NMI: test runs of it, less those of an empty one.
#include <linux/bpf.h>
#include <stdint.h>
#include <string.h>
#include <sys/syscall.h>

#include "workload.h"

static int call_bpf(enum bpf_cmd operation, union bpf_attr* attr) {
  int result = (int)syscall(SYS_bpf, operation, attr, sizeof *attr);
  CHECK(result >= 0);
  return result;
}

static int load_empty_program(void) {
  const struct bpf_insn code[] = {{.code = BPF_ALU64 | BPF_MOV | BPF_K},
                                  {.code = BPF_JMP | BPF_EXIT}};
  union bpf_attr attr;
  memset(&attr, 0, sizeof attr);
  attr.prog_type = BPF_PROG_TYPE_RAW_TRACEPOINT;
  attr.insns = (uintptr_t)code;
  attr.insn_cnt = 2;
  attr.license = (uintptr_t) "GPL";
  return call_bpf(BPF_PROG_LOAD, &attr);
}

static int open_program(uint32_t id) {
  union bpf_attr attr;
  memset(&attr, 0, sizeof attr);
  attr.prog_id = id;
  return call_bpf(BPF_PROG_GET_FD_BY_ID, &attr);
}

static double ns_per_test_run(int program) {
  enum { kRuns = 2000 };
  // Handler address, delta_ns and handled.
  const uint64_t context[] = {0xffffffff81000000, 1500, 1};
  union bpf_attr attr;
  memset(&attr, 0, sizeof attr);
  attr.test.prog_fd = program;
  attr.test.ctx_in = (uintptr_t)context;
  attr.test.ctx_size_in = sizeof context;
  double started = now();
  for (int run = 0; run < kRuns; run++) call_bpf(BPF_PROG_TEST_RUN, &attr);
  return (now() - started) / kRuns * 1e9;
}

void run_bpf_cost(void) {
  const int programs[] = {open_program((uint32_t)option("id")), load_empty_program()};
  double best[] = {1e9, 1e9};
  // Interrupts only add time, so the best of many short rounds is the cost.
  for (int round = 0; round < 200; round++) {
    double ns = ns_per_test_run(programs[round % 2]);
    if (ns < best[round % 2]) best[round % 2] = ns;
  }
  field("call_ns", best[0] - best[1]);
  field("empty_ns", best[1]);
}
