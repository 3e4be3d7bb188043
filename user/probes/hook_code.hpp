#pragma once

#include <linux/bpf.h>

#include <functional>
#include <string_view>
#include <vector>

#include "bpf/shared.h"

namespace corebusy {

// What a name in bpf/ stands for: a map, or the only value of one.
struct MapReference {
  int fd = -1;  // -1 for a map that this view lacks, and that only dead code uses
  bool is_value = false;
};

// The instructions of one of the programs in bpf/, with its maps filled in.
std::vector<bpf_insn> code_of_hook(std::string_view name, const cb_settings& settings,
                                   const std::function<MapReference(std::string_view)>& find_map);

}  // namespace corebusy
