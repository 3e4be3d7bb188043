#pragma once

#include <optional>
#include <vector>

#include "symbols/elf_file.hpp"
#include "symbols/overloads.hpp"
#include "symbols/string_table.hpp"
#include "symbols/unwind_index.hpp"

namespace corebusy {

struct FunctionName {
  std::string readable;  // empty if there is no name
  std::string linkage;   // empty if it is the same
};

// The functions in a file's symbol tables, at 16 bytes each.
class FunctionIndex {
 public:
  FunctionIndex() = default;
  // `details` is the file with the full symbol table, which may be `binary` itself.
  FunctionIndex(ElfFile& binary, ElfFile& details);

  // The function that holds the address, as an argument for name_of().
  std::optional<size_t> find(uint64_t address, UnwindIndex& unwind_index) const;
  FunctionName name_of(size_t function);
  [[nodiscard]] size_t memory_bytes() const;

 private:
  // In order of preference among the names of one function.
  enum class Binding : uint8_t { Global, Weak, Local };

  struct Entry {
    uint64_t address;
    uint32_t name_offset;
    uint32_t size : 28;     // of a label, how far it may reach
    uint32_t is_label : 1;  // the symbol has no size, as is usual in assembly
    uint32_t binding : 2;
    uint32_t table : 1;  // index into tables_
  };
  struct Table {
    StringTable strings;
    Overloads overloads;
  };

  void add_functions(ElfFile& elf, uint32_t section_type);
  // The entry and the text of the best name among those of a function; empty if there is none.
  [[nodiscard]] std::pair<const Entry*, std::string> best_alias(size_t last_alias) const;

  std::vector<Entry> entries_;  // by address, labels first, then the larger first
  std::vector<Table> tables_;
};

}  // namespace corebusy
