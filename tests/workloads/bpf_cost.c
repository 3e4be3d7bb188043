// Times a loaded nmi_handler program without any NMI: test runs of it, less those of an empty one.
// A CPU can overlap some 100 ns of the program with the system call around it, which would hide
// the whole cost. So each test run is of a driver that tail-calls the program many times.
// Up to about 10 ns a call can still hide behind the driver.
#include <linux/btf.h>

#include "bpf_calls.h"
#include "workload.h"

// The kernel allows 33 tail calls in one run.
enum { kCallsPerRun = 32 };

#define COPY(to, from) \
  { .code = BPF_ALU64 | BPF_MOV | BPF_X, .dst_reg = (to), .src_reg = (from) }

// Only a function that has a type may make a tail call. Type 3 is `static int f(void)`.
static int load_function_type(void) {
  const struct {
    struct btf_header header;
    uint32_t types[10];
    char names[4];
  } btf = {
      {BTF_MAGIC, BTF_VERSION, 0, sizeof btf.header, 0, sizeof btf.types, sizeof btf.types,
       sizeof btf.names},
      {1, BTF_KIND_INT << 24, 4, 32, 0, BTF_KIND_FUNC_PROTO << 24, 1, 1, BTF_KIND_FUNC << 24, 2},
      "\0f"};
  request.btf = (uintptr_t)&btf;
  request.btf_size = sizeof btf;
  return call_bpf(BPF_BTF_LOAD);
}

static int make_jump_table(int program) {
  int table = make_map(BPF_MAP_TYPE_PROG_ARRAY, 1);
  put_descriptor(table, 0, program);
  return table;
}

static int load_driver(int program) {
  const struct bpf_insn code[] = {
      COPY(6, 1),
      MOVE(7, kCallsPerRun),
      COPY(1, 6),
      {.code = BPF_JMP | BPF_CALL, .src_reg = BPF_PSEUDO_CALL, .imm = 4},
      {.code = BPF_ALU64 | BPF_SUB | BPF_K, .dst_reg = 7, .imm = 1},
      {.code = BPF_JMP | BPF_JNE | BPF_K, .dst_reg = 7, .off = -4},
      MOVE(0, 0),
      EXIT,
      // A function, so that the program returns into the loop above.
      {BPF_LD | BPF_DW, 2, BPF_PSEUDO_MAP_FD, 0, make_jump_table(program)},
      {0},
      MOVE(3, 0),
      {.code = BPF_JMP | BPF_CALL, .imm = BPF_FUNC_tail_call},
      MOVE(0, 0),
      EXIT};
  const struct bpf_func_info functions[] = {{.insn_off = 0, .type_id = 3},
                                            {.insn_off = 8, .type_id = 3}};
  request.prog_btf_fd = load_function_type();
  request.func_info = (uintptr_t)functions;
  request.func_info_rec_size = sizeof *functions;
  request.func_info_cnt = 2;
  return load_program(code, sizeof code);
}

static void test_run(int program) {
  // Handler address, delta_ns and handled.
  const uint64_t context[] = {0xffffffff81000000, 1500, 1};
  request.test.prog_fd = program;
  request.test.ctx_in = (uintptr_t)context;
  request.test.ctx_size_in = sizeof context;
  call_bpf(BPF_PROG_TEST_RUN);
}

void run_bpf_cost(void) {
  enum { kRounds = 200, kRunsPerRound = 500 };
  request.prog_id = (uint32_t)option("id");
  int program = call_bpf(BPF_PROG_GET_FD_BY_ID);
  // Run directly, it is refused if it is of another kind or reads more than these arguments.
  test_run(program);

  const int drivers[] = {load_driver(program), load_driver(load_empty_program())};
  double best[] = {1e9, 1e9};
  // Interrupts only add time, so the best of many short rounds is the cost.
  for (int round = 0; round < kRounds; round++) {
    double started = now();
    for (int run = 0; run < kRunsPerRound; run++) test_run(drivers[round % 2]);
    double ns = (now() - started) / kRunsPerRound / kCallsPerRun * 1e9;
    if (ns < best[round % 2]) best[round % 2] = ns;
  }
  field("call_ns", best[0] - best[1]);
  field("empty_ns", best[1]);
}
