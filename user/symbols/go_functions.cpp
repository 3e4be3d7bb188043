#include "symbols/go_functions.hpp"

#include "symbols/records.hpp"

namespace corebusy {
namespace {

constexpr uint32_t go_1_18_magic = 0xfffffff0;
constexpr uint32_t go_1_20_magic = 0xfffffff1;
constexpr uint64_t max_go_functions = uint64_t{2} << 20;
constexpr uint64_t max_text_padding = 64;

// The offsets are from the header's own start.
struct GoHeader {
  uint32_t magic;
  uint16_t padding;
  uint8_t instruction_bytes, pointer_bytes;
  uint64_t function_count, file_count, text_start;
  uint64_t names_offset, units_offset, files_offset, values_offset, functions_offset;
};

}  // namespace

const Section* GoFunctions::section_in(const ElfFile& binary) {
  const Section* section = binary.section_named(".gopclntab");
  return section ? section : binary.section_named(".data.rel.ro.gopclntab");
}

GoFunctions::GoFunctions(const ElfFile& binary) {
  const Section* section = section_in(binary);
  const Section* text = binary.section_named(".text");
  if (section == nullptr || text == nullptr) return;
  const ByteSource& file = *binary.source();
  const auto header = record_in<GoHeader>(file.read(section->sh_offset, sizeof(GoHeader)));
  if ((header.magic != go_1_18_magic && header.magic != go_1_20_magic) ||
      header.pointer_bytes != sizeof(uint64_t) || header.function_count > max_go_functions ||
      header.names_offset > section->sh_size) {
    return;
  }
  table_offset_ = section->sh_offset + header.functions_offset;
  names_ = {binary.source(), section->sh_offset + header.names_offset,
            section->sh_size - header.names_offset};
  auto functions = records_in<Function>(
      file.read(table_offset_, (header.function_count + 1) * sizeof(Function)));
  if (functions.empty() || !std::ranges::is_sorted(functions, {}, &Function::start)) return;
  // text_start is 0 if the dynamic linker fills it in. It is then the start of .text, unless C code
  // is there too.
  if (header.text_start == 0 && text->sh_size - functions.back().start > max_text_padding) return;
  text_start_ = header.text_start != 0 ? header.text_start : text->sh_addr;
  functions_ = std::move(functions);
}

std::string GoFunctions::name_at(uint64_t address) const {
  const auto next =
      std::ranges::upper_bound(functions_, address - text_start_, {}, &Function::start);
  if (next == functions_.begin() || next == functions_.end()) return {};
  struct Description {
    uint32_t start, name_offset;
  };
  const Function& function = *std::prev(next);
  const std::string bytes =
      names_.source->read(table_offset_ + function.description, sizeof(Description));
  const auto description = record_in<Description>(bytes);
  if (bytes.size() < sizeof description || description.start != function.start) return {};
  return names_.at(description.name_offset);
}

}  // namespace corebusy
