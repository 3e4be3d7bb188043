#include "probes/bpf_objects.hpp"

#include <bpf/bpf.h>

#include "base/error.hpp"

namespace corebusy {

Mapping map_array(const bpf_map* array) {
  Mapping memory(bpf_map__fd(array),
                 size_t{bpf_map__value_size(array)} * bpf_map__max_entries(array));
  if (!memory) throw system_error("cannot map a BPF array");
  return memory;
}

bpf_prog_info program_info(const bpf_program* program) {
  bpf_prog_info info{};
  uint32_t size = sizeof(info);
  if (bpf_obj_get_info_by_fd(bpf_program__fd(program), &info, &size) != 0) {
    throw system_error("cannot ask about a BPF program");
  }
  return info;
}

std::vector<ProgramCost> costs_of_programs(const bpf_object* object) {
  std::vector<ProgramCost> costs;
  bpf_program* program = nullptr;
  while ((program = bpf_object__next_program(object, program)) != nullptr) {
    if (!bpf_program__autoload(program)) continue;
    const bpf_prog_info info = program_info(program);
    costs.push_back({bpf_program__name(program), {info.run_cnt, info.run_time_ns}});
  }
  return costs;
}

}  // namespace corebusy
