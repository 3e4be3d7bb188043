#pragma once

#include <cstdint>
#include <vector>

#include "base/fd.hpp"
#include "host/process_folders.hpp"
#include "symbols/symbolizer.hpp"

// The code, the root and the clocks of live processes, from what user/host finds in /proc.
namespace corebusy {

const ProcessFolders& process_folders();

std::vector<CodeMapping> parse_code_mappings(std::string_view maps);
std::vector<CodeMapping> read_code_mappings(uint32_t pid);
Fd open_process_root(uint32_t pid);
// With `may_be_zombie`, also true of a process that has ended and is yet to be reaped.
bool is_gone(uint32_t pid, bool may_be_zombie);
// Whether a path is the kernel's label for memory that no file backs.
bool is_anonymous_memory(std::string_view path);

// The clock of the kernel's records, which a time namespace does not shift.
uint64_t kernel_clock_ns();
// Add this to a time of that clock to get Unix time, modulo 2^64.
uint64_t kernel_to_unix_ns();

}  // namespace corebusy
