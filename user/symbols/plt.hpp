#pragma once

#include <cstdint>
#include <vector>

#include "symbols/elf_file.hpp"

namespace corebusy {

struct PltStub {
  uint64_t address = 0;
  uint32_t size = 0;
  uint32_t name_offset = 0;  // in the strings of the dynamic symbol table
};

// The stubs through which an x86-64 file calls other files. None for other machines.
std::vector<PltStub> find_plt_stubs(const ElfFile& elf, const Elf64_Shdr& dynamic_symbols);

}  // namespace corebusy
