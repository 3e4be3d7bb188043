#pragma once

#include <functional>
#include <string>

#include "symbols/elf_file.hpp"

namespace corebusy {

// Gives an O_PATH handle for an absolute path, below one root.
using PathOpener = std::function<Fd(const std::string& path)>;

// Where distributions install the debug file of a build, whose id is in hex.
std::string path_by_build_id(const std::string& id);

// The symbols that were stripped from `binary`, which lies at `path`: found by build id or by
// debuglink below one of the roots, or as MiniDebugInfo. Never a file from another build. Null if
// there is none, or if `binary` has its symbols, and its DWARF too if `with_lines`.
SharedSource find_debug_file(ElfFile& binary, const std::string& path,
                             const std::vector<PathOpener>& roots, bool with_lines = false);

}  // namespace corebusy
