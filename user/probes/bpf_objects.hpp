#pragma once

#include <bpf/libbpf.h>

#include <vector>

#include "base/mapping.hpp"
#include "model/window.hpp"

namespace corebusy {

Mapping map_array(const bpf_map* array);
bpf_prog_info program_info(const bpf_program* program);
// Totals for each loaded program. They grow only while the kernel's run statistics are on.
std::vector<ProgramCost> costs_of_programs(const bpf_object* object);

}  // namespace corebusy
