#pragma once

#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "symbols/frame_rules.hpp"
#include "symbols/function_index.hpp"
#include "symbols/go_functions.hpp"
#include "symbols/plt.hpp"

namespace corebusy {

struct CodePlace {
  FunctionName function;
  // Without a name, where in the file the function begins. Failing that, the byte asked for.
  uint64_t file_offset = 0;
  uint64_t address = 0;  // of the byte asked for, as the file's tables count; 0 if it is not code
};

// Everything that names the code of one file.
class SymbolTable {
 public:
  SymbolTable() = default;
  // `debug_file` has the full symbol table, or is null.
  SymbolTable(ElfFile& binary, const SharedSource& debug_file);
  // The sections that a table reads from a binary, or from a debug file.
  static std::vector<const Section*> sections_needed(const ElfFile& file, bool with_lines = false);

  CodePlace locate(uint64_t file_offset);
  // Null if there is no code. Valid until the next call.
  const FrameRule* frame_rule_at(uint64_t file_offset);
  // The file offset of the code that is loaded `distance` bytes after the file's first page, if any
  // is.
  [[nodiscard]] std::optional<uint64_t> offset_of_loaded(uint64_t distance) const;

  [[nodiscard]] const std::string& build_id() const { return build_id_; }
  [[nodiscard]] size_t memory_bytes() const;

 private:
  [[nodiscard]] std::optional<uint64_t> address_of_code(uint64_t file_offset) const;
  FunctionName name_at(uint64_t address);
  FunctionName function_at(uint64_t address);
  FunctionName stub_at(uint64_t address);

  SharedSource binary_;
  std::string build_id_;
  std::vector<GElf_Phdr> segments_;
  UnwindIndex unwind_index_;
  FrameRules frame_rules_;
  FunctionIndex functions_;
  GoFunctions go_functions_;
  std::vector<Section> plt_sections_;
  std::optional<std::vector<PltStub>> stubs_;  // read when one is first hit
  StringTable stub_names_;
  std::unordered_map<size_t, FunctionName> names_;  // by their number in functions_
  size_t name_bytes_ = 0;
};

}  // namespace corebusy
