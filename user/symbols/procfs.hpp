#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "base/fd.hpp"
#include "symbols/symbolizer.hpp"

// What /proc tells about a process while it lives.
namespace corebusy {

struct ProcessStatus {
  uint32_t namespace_pid = 0;  // the PID that the process itself sees
  uint32_t file_owner = 0;     // who owns the files that it creates
  bool ended = false;          // only its zombie is left
};

std::optional<ProcessStatus> read_process_status(uint32_t pid);
std::vector<CodeMapping> read_code_mappings(uint32_t pid);
Fd open_process_root(uint32_t pid);

}  // namespace corebusy
