#include "symbols/symbol_table.hpp"

#include <algorithm>
#include <tuple>

#include "symbols/demangle.hpp"
#include "symbols/plt.hpp"

namespace corebusy {
namespace {

constexpr size_t max_symbols_per_section = size_t{2} << 20;
constexpr uint64_t max_function_bytes = (uint64_t{1} << 28) - 1;
constexpr size_t max_symbol_name_bytes = 2048;
constexpr size_t max_cached_name_bytes = size_t{4} << 20;
constexpr size_t cached_name_overhead = 64;
constexpr size_t symbols_per_read = 2048;
// How far to look back for aliases, and for a function that encloses smaller ones.
constexpr size_t max_overlapping_symbols = 64;

bool is_sized_code(const Elf64_Sym& symbol) {
  const unsigned type = ELF64_ST_TYPE(symbol.st_info);
  return (type == STT_FUNC || type == STT_GNU_IFUNC || type == STT_NOTYPE) &&
         symbol.st_shndx != SHN_UNDEF && symbol.st_shndx != SHN_ABS && symbol.st_name != 0 &&
         symbol.st_size != 0 && symbol.st_size <= max_function_bytes;
}

}  // namespace

SymbolTable::SymbolTable(const ElfFile& binary, const std::optional<ElfFile>& details)
    : segments_(binary.code_segments()),
      unwind_index_(binary),
      holds_debug_file_(details && details->source()->file()) {
  add_functions(details ? *details : binary, SHT_SYMTAB);
  // MiniDebugInfo and partly stripped files leave out what is exported.
  add_functions(binary, SHT_DYNSYM);
  entries_.shrink_to_fit();
  std::ranges::sort(entries_, [](const Entry& left, const Entry& right) {
    return left.address != right.address ? left.address < right.address : left.size > right.size;
  });
}

void SymbolTable::add_functions(const ElfFile& elf, uint32_t section_type) {
  const Elf64_Shdr* table = elf.section_of_type(section_type);
  const Elf64_Shdr* strings = table ? elf.linked_section(*table) : nullptr;
  if (strings == nullptr || strings->sh_type != SHT_STRTAB) return;
  strings_.push_back({elf.source(), strings->sh_offset, strings->sh_size});

  const uint64_t thumb_bit = elf.machine() == EM_ARM ? 1 : 0;
  const size_t count = std::min(elf.symbol_count(*table), max_symbols_per_section);
  entries_.reserve(entries_.size() + count);
  for (size_t first = 0; first < count; first += symbols_per_read) {
    for (const Elf64_Sym& symbol : elf.symbols(*table, first, symbols_per_read)) {
      if (!is_sized_code(symbol)) continue;
      const unsigned binding = ELF64_ST_BIND(symbol.st_info);
      const Kind exported = binding == STB_WEAK ? Kind::Weak : Kind::Global;
      add_entry(symbol.st_value & ~thumb_bit, symbol.st_size, symbol.st_name,
                binding == STB_LOCAL ? Kind::Local : exported);
    }
  }
  if (section_type != SHT_DYNSYM) return;
  for (const PltStub& stub : find_plt_stubs(elf, *table)) {
    add_entry(stub.address, stub.size, stub.name_offset, Kind::Plt);
  }
}

void SymbolTable::add_entry(uint64_t address, uint64_t size, uint32_t name_offset, Kind kind) {
  entries_.push_back({address, name_offset, static_cast<uint32_t>(size),
                      static_cast<uint32_t>(kind), static_cast<uint32_t>(strings_.size() - 1)});
}

std::string SymbolTable::raw_name(const Entry& entry) const {
  const Strings& strings = strings_[entry.strings];
  if (entry.name_offset >= strings.size) return {};
  std::string name = strings.source->read(
      strings.offset + entry.name_offset,
      std::min<uint64_t>(strings.size - entry.name_offset, max_symbol_name_bytes));
  if (strings.source->changed()) return {};
  // "memcpy@@GLIBC_2.14" is memcpy.
  return name.substr(0, name.find_first_of(std::string_view("\0@", 2)));
}

std::string SymbolTable::best_name(size_t last_alias, uint64_t address) const {
  std::optional<std::tuple<Kind, size_t, std::string>> best;
  for (size_t back = 0; back <= std::min(last_alias, max_overlapping_symbols); ++back) {
    const Entry& entry = entries_[last_alias - back];
    if (entry.address != address || entry.size != entries_[last_alias].size) break;
    const std::string name = raw_name(entry);
    std::tuple candidate(static_cast<Kind>(entry.kind), name.size(), name);
    if (!name.empty() && (!best || candidate < *best)) best = std::move(candidate);
  }
  if (!best) return {};
  const auto& [kind, length, name] = *best;
  return demangle(name) + (kind == Kind::Plt ? "@plt" : "");
}

CodePlace SymbolTable::locate(uint64_t file_offset) {
  const auto segment = std::ranges::find_if(segments_, [&](const Elf64_Phdr& candidate) {
    return file_offset >= candidate.p_offset &&
           file_offset - candidate.p_offset < candidate.p_filesz;
  });
  if (segment == segments_.end()) return {.file_offset = file_offset};
  const uint64_t address = file_offset - segment->p_offset + segment->p_vaddr;
  if (std::string name = name_at(address); !name.empty()) return {std::move(name)};
  // A row for each instruction would scatter a function's weight, and rows would keep coming.
  return {.file_offset = file_offset - unwind_index_.offset_in_function(address)};
}

std::string SymbolTable::name_at(uint64_t address) {
  const size_t end =
      std::ranges::upper_bound(entries_, address, {}, &Entry::address) - entries_.begin();
  for (size_t back = 1; back <= std::min(end, max_overlapping_symbols); ++back) {
    const size_t index = end - back;
    if (address - entries_[index].address >= entries_[index].size) continue;
    if (name_bytes_ > max_cached_name_bytes) {
      names_.clear();
      name_bytes_ = 0;
    }
    const auto [cached, added] = names_.try_emplace(index);
    if (added) {
      cached->second = best_name(index, entries_[index].address);
      name_bytes_ += cached->second.size() + cached_name_overhead;
    }
    return cached->second;
  }
  return {};
}

size_t SymbolTable::memory_bytes() const {
  size_t bytes = entries_.capacity() * sizeof(Entry) + name_bytes_ + unwind_index_.memory_bytes();
  for (const Strings& strings : strings_) bytes += strings.source->memory_bytes();
  return bytes;
}

}  // namespace corebusy
