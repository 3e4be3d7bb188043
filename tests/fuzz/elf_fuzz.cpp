#include <cstdint>
#include <cstdlib>
#include <string_view>

#include "symbols/debug_file.hpp"
#include "symbols/symbol_table.hpp"

namespace corebusy {
namespace {

// The start and some early bytes of each section, where the parsers have most to do.
std::vector<std::string> names_in(ElfFile& file, const std::vector<Section>& sections) {
  SymbolTable table(file, nullptr);
  std::vector<std::string> names;
  for (const Section& section : sections) {
    for (uint64_t at = 0; at < 64 && names.size() < 1024; at += 8) {
      const uint64_t offset = section.sh_offset + at;
      table.frame_rule_at(offset);
      names.push_back(
          table.locate(table.offset_of_loaded(offset).value_or(offset)).function.readable);
    }
  }
  return names;
}

}  // namespace
}  // namespace corebusy

// Symbols, stubs, overloads, Go's table, the unwind tables and MiniDebugInfo of any file, and of
// the excerpt that is made of it, are read without a crash, and no name is longer than the limit.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace corebusy;
  const auto parse = [](Fd file) {
    return ElfFile::parse(std::make_shared<ByteSource>(std::move(file)));
  };
  auto file = parse(memory_file({reinterpret_cast<const char*>(data), size}));
  if (!file) return 0;
  find_debug_file(*file, "/app", {});
  auto excerpt = parse(file->excerpt(SymbolTable::sections_needed(*file)));
  for (ElfFile* each : {&*file, excerpt ? &*excerpt : &*file}) {
    for (const std::string& name : names_in(*each, file->sections())) {
      if (name.size() > StringTable::max_name_bytes + sizeof "@plt") std::abort();
    }
  }
  return 0;
}
