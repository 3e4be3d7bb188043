#pragma once

#include "probes/bpf_calls.hpp"

namespace corebusy {

inline void show_libbpf_log(bool show) { show_bpf_logs(show); }

}  // namespace corebusy
