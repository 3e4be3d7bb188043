#include "symbols/dwarf_lines.hpp"

#include <dwarf.h>
#include <zstd.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <optional>
#include <set>

namespace corebusy {
namespace {

constexpr int max_entry_depth = 512;
constexpr size_t max_linkage_name_bytes = 1024;
constexpr uint32_t zstd_compression = 2;  // ELFCOMPRESS_ZSTD, which libelf knows only from 0.189

void for_each_range(Dwarf_Die& entry, const auto& visit) {
  Dwarf_Addr base = 0;
  Dwarf_Addr start = 0;
  Dwarf_Addr end = 0;
  for (ptrdiff_t at = 0; (at = dwarf_ranges(&entry, at, &base, &start, &end)) > 0;)
    visit(start, end);
}

std::string inherited_text(Dwarf_Die& entry, unsigned name) {
  Dwarf_Attribute attribute;
  const char* text = dwarf_formstring(dwarf_attr_integrate(&entry, name, &attribute));
  return text != nullptr ? text : "";
}

std::optional<Dwarf_Word> own_number(Dwarf_Die& entry, unsigned name) {
  Dwarf_Attribute attribute;
  Dwarf_Word number = 0;
  if (dwarf_formudata(dwarf_attr(&entry, name, &attribute), &number) != 0) return std::nullopt;
  return number;
}

std::string inlined_name(Dwarf_Die& call) {
  for (const unsigned kind : {DW_AT_linkage_name, DW_AT_MIPS_linkage_name}) {
    std::string name = inherited_text(call, kind);
    // A C library's aliases, such as __GI_memcpy, say less than the plain name.
    const bool is_mangled = name.starts_with("_Z") || name.starts_with("_R");
    if (is_mangled && name.size() <= max_linkage_name_bytes) return name;
  }
  return inherited_text(call, DW_AT_name);
}

std::string full_path(Dwarf_Die& unit, const char* file) {
  if (file == nullptr) return "";
  const std::string folder = inherited_text(unit, DW_AT_comp_dir);
  const bool is_relative = file[0] != '/' && folder.starts_with('/');
  return (std::filesystem::path(is_relative ? folder : "") / file).lexically_normal();
}

SourceFrame place_of_instruction(Dwarf_Die& unit, uint64_t address) {
  Dwarf_Line* row = dwarf_getsrc_die(&unit, address);
  int line = 0;
  if (row == nullptr || dwarf_lineno(row, &line) != 0) return {};
  return {.file = full_path(unit, dwarf_linesrc(row, nullptr, nullptr)),
          .line = static_cast<uint32_t>(line)};
}

SourceFrame place_of_call(Dwarf_Die& unit, Dwarf_Die& call) {
  Dwarf_Files* files = nullptr;
  const auto file = own_number(call, DW_AT_call_file);
  if (!file || dwarf_getsrcfiles(&unit, &files, nullptr) != 0) return {};
  return {.file = full_path(unit, dwarf_filesrc(files, *file, nullptr, nullptr)),
          .line = static_cast<uint32_t>(own_number(call, DW_AT_call_line).value_or(0))};
}

}  // namespace

bool describes_lines(std::string_view section_name) {
  constexpr auto kinds =
      std::to_array<std::string_view>({"info", "abbrev", "aranges", "line", "line_str", "str",
                                       "str_offsets", "addr", "ranges", "rnglists"});
  return (section_name.starts_with(".debug_") || section_name.starts_with(".zdebug_")) &&
         std::ranges::count(kinds, section_name.substr(section_name.find('_') + 1)) > 0;
}

void DwarfLines::Cover::put(uint64_t start, uint64_t end, uint64_t value) {
  if (start >= end) return;
  const uint64_t after = at(end);
  values_.erase(values_.lower_bound(start), values_.lower_bound(end));
  values_[start] = value;
  values_[end] = after;
}

uint64_t DwarfLines::Cover::at(uint64_t address) const {
  const auto next = values_.upper_bound(address);
  return next == values_.begin() ? none : std::prev(next)->second;
}

DwarfFile::DwarfFile(Fd file) : file_(std::move(file)) {
  elf_version(EV_CURRENT);
  elf_.reset(elf_begin(file_.get(), ELF_C_READ_MMAP, nullptr));
  prepare_sections();
  dwarf_.reset(dwarf_begin_elf(elf_.get(), DWARF_C_READ, nullptr));
}

// libdw unpacks every debug section that it sees, and those of variables are the largest.
void DwarfFile::prepare_sections() {
  size_t names = 0;
  if (elf_getshdrstrndx(elf_.get(), &names) != 0) return;
  for (Elf_Scn* section = nullptr; (section = elf_nextscn(elf_.get(), section)) != nullptr;) {
    GElf_Shdr header;
    if (gelf_getshdr(section, &header) == nullptr || header.sh_type == SHT_STRTAB) continue;
    const char* name = elf_strptr(elf_.get(), names, header.sh_name);
    if (name != nullptr && describes_lines(name)) {
      unpack_zstd(section, header);
    } else {
      header.sh_type = SHT_NOBITS;
      gelf_update_shdr(section, &header);
    }
  }
}

void DwarfFile::unpack_zstd(Elf_Scn* section, GElf_Shdr header) {
  GElf_Chdr packing;
  if (gelf_getchdr(section, &packing) == nullptr || packing.ch_type != zstd_compression) return;
  Elf_Data* data = elf_getdata(section, nullptr);
  const size_t skipped = gelf_fsize(elf_.get(), ELF_T_CHDR, 1, EV_CURRENT);
  std::string& bytes = unpacked_.emplace_back(packing.ch_size, '\0');
  if (ZSTD_decompress(bytes.data(), bytes.size(), static_cast<char*>(data->d_buf) + skipped,
                      data->d_size - skipped) != bytes.size()) {
    return;
  }
  data->d_buf = bytes.data();
  data->d_size = bytes.size();
  header.sh_flags &= ~uint64_t{SHF_COMPRESSED};
  gelf_update_shdr(section, &header);
}

DwarfLines::DwarfLines(Fd file, Fd shared) : shared_(std::move(shared)), dwarf_(std::move(file)) {
  if (dwarf_.get() == nullptr) return;
  if (shared_.get() != nullptr) dwarf_setalt(dwarf_.get(), shared_.get());
  index_units();
}

// .debug_aranges spares reading each unit's first entry, but Clang and Go do not write it.
void DwarfLines::index_units() {
  std::set<Dwarf_Off> listed;
  Dwarf_Aranges* ranges = nullptr;
  size_t count = 0;
  if (dwarf_getaranges(dwarf_.get(), &ranges, &count) != 0) count = 0;
  for (size_t i = 0; i < count; i++) {
    Dwarf_Addr start = 0;
    Dwarf_Word length = 0;
    Dwarf_Off offset = 0;
    dwarf_getarangeinfo(dwarf_onearange(ranges, i), &start, &length, &offset);
    if (start != 0) unit_offsets_.put(start, start + length, offset);
    listed.insert(offset);
  }
  Dwarf_Die entry;
  for (Dwarf_CU* unit = nullptr;
       dwarf_get_units(dwarf_.get(), unit, &unit, nullptr, nullptr, &entry, nullptr) == 0;) {
    const Dwarf_Off offset = dwarf_dieoffset(&entry);
    if (entry.addr == nullptr || listed.contains(offset)) continue;
    for_each_range(entry, [&](uint64_t start, uint64_t end) {
      if (start != 0) unit_offsets_.put(start, end, offset);
    });
  }
}

void DwarfLines::index_calls(Unit& unit, Dwarf_Die parent, uint64_t caller, int depth) {
  Dwarf_Die entry;
  if (depth > max_entry_depth || dwarf_child(&parent, &entry) != 0) return;
  do {
    const int tag = dwarf_tag(&entry);
    uint64_t scope = caller;
    bool is_dropped = false;
    if (tag == DW_TAG_subprogram) {
      scope = Cover::none;
      for_each_range(entry, [&](uint64_t start, uint64_t end) {
        is_dropped |= start == 0;
        if (start == 0) unit.end_of_dropped_code = std::max(unit.end_of_dropped_code, end);
      });
    } else if (tag == DW_TAG_inlined_subroutine) {
      scope = unit.calls.size();
      unit.calls.push_back({entry, caller});
      for_each_range(
          entry, [&](uint64_t start, uint64_t end) { unit.innermost_call.put(start, end, scope); });
    }
    if (!is_dropped) index_calls(unit, entry, scope, depth + 1);
  } while (dwarf_siblingof(&entry, &entry) == 0);
}

DwarfLines::Unit* DwarfLines::unit_at(uint64_t address) {
  const Dwarf_Off offset = unit_offsets_.at(address);
  Dwarf_Die entry;
  if (offset == Cover::none || dwarf_offdie(dwarf_.get(), offset, &entry) == nullptr)
    return nullptr;
  const auto [unit, is_new] = units_.try_emplace(offset, Unit{entry});
  if (is_new) index_calls(unit->second, entry, Cover::none, 0);
  return &unit->second;
}

SourceFrames DwarfLines::at(uint64_t address) {
  Unit* unit = unit_at(address);
  if (unit == nullptr) return {};
  SourceFrames frames(1);
  if (address >= unit->end_of_dropped_code) frames[0] = place_of_instruction(unit->entry, address);
  for (uint64_t index = unit->innermost_call.at(address); index != Cover::none;) {
    InlinedCall& call = unit->calls[index];
    frames.back().function = inlined_name(call.entry);
    // Without a name, the call counts as a part of the line that makes it.
    if (frames.back().function.empty()) frames.pop_back();
    frames.push_back(place_of_call(unit->entry, call.entry));
    index = call.caller;
  }
  return frames;
}

}  // namespace corebusy
