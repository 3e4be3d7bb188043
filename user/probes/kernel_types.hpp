#pragma once

#include <string>

#include "probes/probe_config.hpp"

namespace corebusy {

// Fills in settings.offsets, as far as the other settings need them, from the kernel's own types
// or from `btf_file`. Throws if they cannot be read.
void find_kernel_offsets(ProbeConfig& config, const std::string& btf_file);

}  // namespace corebusy
