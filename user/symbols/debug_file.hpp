#pragma once

#include <optional>
#include <string>

#include "base/fd.hpp"
#include "symbols/elf_file.hpp"

namespace corebusy {

// The symbols that were stripped from `binary`, which lies at `path` below `target_root`: found
// by build id, by debuglink or as MiniDebugInfo. Never a file from another build.
std::optional<ElfFile> find_debug_file(const ElfFile& binary, const std::string& path,
                                       const Fd& target_root);

}  // namespace corebusy
