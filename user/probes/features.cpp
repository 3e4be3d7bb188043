#include "probes/features.hpp"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>

#include <array>
#include <cerrno>

#include "base/fd.hpp"

namespace corebusy {

void show_libbpf_log(bool show) {
  const libbpf_print_fn_t to_stderr = [](libbpf_print_level, const char* format, va_list values) {
    return vfprintf(stderr, format, values);
  };
  libbpf_set_print(show ? to_stderr : nullptr);
}

// libbpf's own probe reads the verifier's log, and newer kernels' wording misleads it.
bool bpf_can_read_kernel_memory() {
  constexpr auto program = std::to_array<bpf_insn>({
      {.code = BPF_ALU64 | BPF_MOV | BPF_X, .dst_reg = BPF_REG_1, .src_reg = BPF_REG_10},
      {.code = BPF_ALU64 | BPF_ADD, .dst_reg = BPF_REG_1, .imm = -8},
      {.code = BPF_ALU64 | BPF_MOV, .dst_reg = BPF_REG_2, .imm = 8},
      {.code = BPF_ALU64 | BPF_MOV, .dst_reg = BPF_REG_3, .imm = 0},
      {.code = BPF_JMP | BPF_CALL, .imm = BPF_FUNC_probe_read_kernel},
      {.code = BPF_JMP | BPF_EXIT},
  });
  const Fd loaded(bpf_prog_load(BPF_PROG_TYPE_RAW_TRACEPOINT, nullptr, "Dual MIT/GPL",
                                program.data(), program.size(), nullptr));
  return loaded || errno != EINVAL;
}

}  // namespace corebusy
