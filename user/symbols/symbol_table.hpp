#pragma once

#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "symbols/elf_file.hpp"
#include "symbols/unwind_index.hpp"

namespace corebusy {

struct CodePlace {
  std::string function;  // demangled; empty if it has no name
  // Without a name, where in the file the function begins. Failing that, the byte asked for.
  uint64_t file_offset = 0;
};

// The functions of one file, at 16 bytes each. Names stay in the file until they are asked for.
class SymbolTable {
 public:
  SymbolTable() = default;
  // `details` is the file with the full symbol table, if that is not `binary` itself.
  SymbolTable(const ElfFile& binary, const std::optional<ElfFile>& details);

  CodePlace locate(uint64_t file_offset);

  [[nodiscard]] size_t memory_bytes() const;
  [[nodiscard]] bool holds_debug_file() const { return holds_debug_file_; }

 private:
  // In order of preference among the names of one function.
  enum class Kind : uint8_t { Global, Weak, Local, Plt };

  struct Entry {
    uint64_t address;
    uint32_t name_offset;
    uint32_t size : 28;
    uint32_t kind : 2;
    uint32_t strings : 2;  // index into strings_
  };
  struct Strings {
    std::shared_ptr<const ByteSource> source;
    uint64_t offset;
    uint64_t size;
  };

  void add_functions(const ElfFile& elf, uint32_t section_type);
  void add_entry(uint64_t address, uint64_t size, uint32_t name_offset, Kind kind);
  std::string name_at(uint64_t address);
  [[nodiscard]] std::string raw_name(const Entry& entry) const;
  [[nodiscard]] std::string best_name(size_t last_alias, uint64_t address) const;

  std::vector<Elf64_Phdr> segments_;
  UnwindIndex unwind_index_;
  std::vector<Entry> entries_;  // by address, the larger first
  std::vector<Strings> strings_;
  std::unordered_map<size_t, std::string> names_;  // by index into entries_
  size_t name_bytes_ = 0;
  bool holds_debug_file_ = false;
};

}  // namespace corebusy
