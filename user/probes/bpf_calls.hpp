// libbpf's own calls for making maps and programs first probe the kernel with more of both, which
// takes a fifth of our start-up time. These do not.
#pragma once

#include <bpf/bpf.h>

#include <array>
#include <span>
#include <string_view>

#include "base/error.hpp"
#include "base/fd.hpp"
#include "model/window.hpp"

namespace corebusy {

// The kernel refused a map or a program.
class LoadError : public Error {
 public:
  explicit LoadError(int code);
  [[nodiscard]] int code() const { return code_; }

 private:
  int code_;
};

struct MapShape {
  bpf_map_type type;
  size_t key_size;
  size_t value_size;
  uint32_t entries;
  uint32_t flags = 0;
};

Fd make_map(std::string_view name, const MapShape& shape);
// `iterator_id` counts only for a program of the type BPF_PROG_TYPE_TRACING.
Fd load_program(std::string_view name, bpf_prog_type type, std::span<const bpf_insn> code,
                uint32_t iterator_id = 0);
// A link from which runs of an iterator's program are started.
Fd link_iterator(const Fd& program);
// All that one run wrote.
std::string run_iterator(const Fd& link);

// Returns the program's result, or a negative error. A negative CPU means wherever we are.
int run_program(const Fd& program, std::array<uint64_t, 3> arguments, int cpu = -1);
bpf_prog_info program_info(int program);
// It grows only while the kernel's run statistics are on.
Cost cost_of_program(int program);

// The logs of libbpf and of the verifier, which are silent otherwise.
void show_bpf_logs(bool show);
// False if the kernel is too old for it, or if lockdown forbids it.
bool bpf_allows_helper(bpf_func_id helper);

}  // namespace corebusy
