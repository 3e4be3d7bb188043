#include "symbols/frame_section.hpp"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <zlib.h>

#include <algorithm>

#include "symbols/dwarf_cursor.hpp"

namespace corebusy {
namespace {

constexpr uint64_t max_listed_section_bytes = uint64_t{32} << 20;
constexpr uint64_t max_frame_entry_bytes = uint64_t{256} << 10;
constexpr uint64_t usual_frame_entry_bytes = 256;
constexpr size_t max_commons = 16384;  // .debug_frame has one for each source file
constexpr size_t usual_commons_bytes = 128;

// The value's own bytes, without what it is relative to.
uint64_t read_encoded(DwarfCursor& bytes, uint8_t encoding) {
  switch (encoding & 0x0f) {
    case DW_EH_PE_absptr:
    case DW_EH_PE_udata8:
    case DW_EH_PE_sdata8:
      return bytes.fixed<uint64_t>();
    case DW_EH_PE_udata4:
      return bytes.fixed<uint32_t>();
    case DW_EH_PE_sdata4:
      return bytes.fixed<int32_t>();
    default:
      bytes.fail();
      return 0;
  }
}

std::optional<FrameCommons> parse_commons(std::string entry, bool is_eh_frame) {
  constexpr std::array<unsigned char, EI_NIDENT> ident{0, 0, 0, 0, ELFCLASS64, ELFDATA2LSB};
  if (entry.size() > usual_frame_entry_bytes) return std::nullopt;
  Elf_Data data{.d_buf = entry.data(), .d_size = entry.size()};
  Dwarf_Off next = 0;
  Dwarf_CFI_Entry parsed;
  if (dwarf_next_cfi(ident.data(), &data, is_eh_frame, 0, &next, &parsed) != 0 ||
      !dwarf_cfi_cie_p(&parsed)) {
    return std::nullopt;
  }
  const Dwarf_CIE& cie = parsed.cie;
  if (cie.return_address_register >= unwound_registers ||
      cie.initial_instructions > cie.initial_instructions_end) {
    return std::nullopt;
  }
  FrameCommons commons{.code_factor = cie.code_alignment_factor,
                       .data_factor = static_cast<uint64_t>(cie.data_alignment_factor),
                       .return_column = static_cast<uint8_t>(cie.return_address_register),
                       .instructions = {cie.initial_instructions, cie.initial_instructions_end}};
  const std::string_view letters = cie.augmentation;
  if (letters.empty()) return commons;
  if (letters[0] != 'z') return std::nullopt;
  commons.has_extra_data = true;
  DwarfCursor extra({reinterpret_cast<const char*>(cie.augmentation_data),
                     reinterpret_cast<const char*>(cie.initial_instructions)});
  for (const char letter : letters) {
    if (letter == 'R') commons.address_encoding = extra.byte();
    if (letter == 'L') extra.byte();
    if (letter == 'P') read_encoded(extra, extra.byte());
    if (letter == 'S') commons.is_signal_frame = true;
  }
  return extra.has_failed() ? std::nullopt : std::optional(std::move(commons));
}

uint64_t size_of_entry(std::string_view start) { return uint64_t{record_in<uint32_t>(start)} + 4; }

}  // namespace

FrameSection::FrameSection(const ElfFile& file, const Section* section) {
  if (section == nullptr || section->sh_type == SHT_NOBITS || !file.is_64_bit()) return;
  source_ = file.source();
  section_ = *section;
  is_eh_frame_ = section->name == ".eh_frame";
}

const Section* FrameSection::debug_frame_in(const ElfFile& file) {
  const Section* section = file.section_named(".debug_frame");
  return section ? section : file.section_named(".zdebug_frame");
}

std::string FrameSection::read(uint64_t position, uint64_t size) const {
  if (position >= section_.sh_size) return {};
  return source_->read(section_.sh_offset + position, std::min(size, section_.sh_size - position));
}

void FrameSection::unpack() {
  constexpr size_t gnu_header_bytes = 12;  // "ZLIB", and the size with its high byte first
  const bool is_gnu = section_.name.starts_with(".z");
  if (!is_gnu && (section_.sh_flags & SHF_COMPRESSED) == 0) return;
  const std::string header = read(0, sizeof(Elf64_Chdr));
  const std::string packed =
      read(is_gnu ? gnu_header_bytes : sizeof(Elf64_Chdr), max_listed_section_bytes);
  section_ = {};
  if (packed.empty() || header.size() < gnu_header_bytes) return;
  uLongf size = is_gnu ? be64toh(record_in<uint64_t>(header.substr(4)))
                       : record_in<Elf64_Chdr>(header).ch_size;
  if (size > max_listed_section_bytes) return;
  std::string bytes(size, '\0');
  if (uncompress(reinterpret_cast<Bytef*>(bytes.data()), &size,
                 reinterpret_cast<const Bytef*>(packed.data()), packed.size()) != Z_OK) {
    return;
  }
  source_ = std::make_shared<ByteSource>(memory_file(bytes));
  section_.sh_size = unpacked_bytes_ = size;
}

void FrameSection::list_functions() {
  is_listed_ = true;
  unpack();
  const std::string bytes = read(0, max_listed_section_bytes);
  for (uint64_t position = 0; position < bytes.size();) {
    const std::string_view rest = std::string_view(bytes).substr(position);
    // The linker leaves the entries of functions that it dropped, at address 0.
    const auto function = describe(rest.substr(0, size_of_entry(rest)), position);
    if (function && function->start != 0) functions_.push_back({function->start, position});
    position += size_of_entry(rest);
  }
  std::ranges::sort(functions_, {}, &Listed::start);
}

std::string FrameSection::entry_at(uint64_t position) const {
  std::string entry = read(position, usual_frame_entry_bytes);
  const uint64_t size = size_of_entry(entry);
  if (size > max_frame_entry_bytes) return {};
  return size > entry.size() ? read(position, size) : entry.substr(0, size);
}

const FrameCommons* FrameSection::commons_at(uint64_t position) {
  auto found = commons_.find(position);
  if (found == commons_.end()) {
    if (commons_.size() == max_commons) return nullptr;
    std::string entry = read(position, usual_frame_entry_bytes);
    found = commons_.emplace(position, parse_commons(std::move(entry), is_eh_frame_)).first;
  }
  return found->second ? &*found->second : nullptr;
}

std::optional<FrameSection::Description> FrameSection::describe(std::string_view entry,
                                                                uint64_t position) {
  DwarfCursor bytes(entry);
  bytes.take(4);
  const auto link = bytes.fixed<uint32_t>();
  if (bytes.has_failed() || link == (is_eh_frame_ ? 0 : UINT32_MAX)) return std::nullopt;
  const FrameCommons* commons = commons_at(is_eh_frame_ ? position + 4 - link : link);
  if (commons == nullptr) return std::nullopt;
  uint64_t start = read_encoded(bytes, commons->address_encoding);
  const uint64_t size = read_encoded(bytes, commons->address_encoding);
  const int origin = commons->address_encoding & 0xf0;
  if (origin == DW_EH_PE_pcrel) start += section_.sh_addr + position + 8;
  if (commons->has_extra_data) bytes.take(bytes.unsigned_number());
  if (bytes.has_failed() || (origin != DW_EH_PE_pcrel && origin != 0)) return std::nullopt;
  return Description{commons, start, size, bytes.rest()};
}

std::optional<FrameRule> FrameSection::rule_at(uint64_t address,
                                               std::optional<uint64_t> entry_address) {
  if (!exists()) return std::nullopt;
  uint64_t position = entry_address.value_or(0) - section_.sh_addr;
  if (!entry_address) {
    if (!is_listed_) list_functions();
    const auto next = std::ranges::upper_bound(functions_, address, {}, &Listed::start);
    if (next == functions_.begin()) return std::nullopt;
    position = next[-1].position;
  }
  const std::string entry = entry_at(position);
  bytes_run_ += entry.size();
  const auto function = describe(entry, position);
  if (!function) return FrameRule{FrameRule::Kind::Unreadable};
  if (address - function->start >= function->size) return std::nullopt;
  return run_frame_program(*function->commons, function->instructions, address - function->start);
}

size_t FrameSection::memory_bytes() const {
  return functions_.capacity() * sizeof(Listed) + commons_.size() * usual_commons_bytes +
         unpacked_bytes_;
}

}  // namespace corebusy
