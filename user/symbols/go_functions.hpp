#pragma once

#include <vector>

#include "symbols/elf_file.hpp"
#include "symbols/string_table.hpp"

namespace corebusy {

// The table that the runtime of Go 1.18 and later needs for its tracebacks, and which stripping
// therefore leaves in place.
class GoFunctions {
 public:
  GoFunctions() = default;
  explicit GoFunctions(const ElfFile& binary);
  static const Section* section_in(const ElfFile& binary);

  // Empty if no Go function holds the address.
  [[nodiscard]] std::string name_at(uint64_t address) const;
  [[nodiscard]] size_t memory_bytes() const { return functions_.capacity() * sizeof(Function); }

 private:
  struct Function {
    uint32_t start;        // from text_start_
    uint32_t description;  // from table_offset_
  };

  uint64_t text_start_ = 0;
  uint64_t table_offset_ = 0;
  StringTable names_;
  std::vector<Function> functions_;  // by start; the last only ends the one before
};

}  // namespace corebusy
