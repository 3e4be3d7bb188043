#pragma once

#include <cstdint>
#include <vector>

#include "symbols/elf_file.hpp"

namespace corebusy {

struct PltStub {
  uint64_t address = 0;
  uint32_t size = 0;
  uint32_t name_offset = 0;  // in the strings of the dynamic symbol table, or 0
  uint64_t resolver = 0;     // without a name: the file's own function that picks the target
};

bool is_plt(const Section& section);
// Whether find_plt_stubs() reads the section, apart from the dynamic symbols.
bool describes_plt_stubs(const Section& section);

// The stubs through which an x86-64 or arm64 file makes its indirect calls, by address.
std::vector<PltStub> find_plt_stubs(ElfFile& elf);

}  // namespace corebusy
