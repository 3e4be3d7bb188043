#include "symbols/function_index.hpp"

#include <algorithm>
#include <tuple>

#include "symbols/demangle.hpp"

namespace corebusy {
namespace {

constexpr size_t max_symbols_per_section = size_t{2} << 20;
constexpr uint64_t max_function_bytes = (uint64_t{1} << 28) - 1;
// Among the dynamic symbols, a label may be followed by any amount of other, unlisted code.
constexpr uint64_t max_exported_label_bytes = 1024;
// How far to look back for aliases, and for a function that encloses smaller ones.
constexpr size_t max_overlapping_symbols = 64;

bool may_be_code(const GElf_Sym& symbol) {
  const unsigned type = GELF_ST_TYPE(symbol.st_info);
  return (type == STT_FUNC || type == STT_GNU_IFUNC || type == STT_NOTYPE) &&
         symbol.st_shndx != SHN_UNDEF && symbol.st_shndx != SHN_ABS && symbol.st_name != 0 &&
         symbol.st_size <= max_function_bytes;
}

// How far a symbol without a size can reach; 0 if it marks no code.
uint64_t reach_of_label(const ElfFile& elf, const GElf_Sym& symbol, uint32_t table_type) {
  const Section* section = elf.section_at(symbol.st_shndx);
  if (!section || (section->sh_flags & SHF_EXECINSTR) == 0 || !section->holds(symbol.st_value)) {
    return 0;
  }
  // Arm's assemblers mark each change between code and data with a local "$x" or "$d", and
  // compiler plug-ins leave hidden notes.
  const bool is_arm = elf.machine() == EM_AARCH64 || elf.machine() == EM_ARM;
  if (symbol.st_info == GELF_ST_INFO(STB_LOCAL, STT_NOTYPE) &&
      (is_arm || GELF_ST_VISIBILITY(symbol.st_other) == STV_HIDDEN)) {
    return 0;
  }
  return std::min(section->sh_addr + section->sh_size - symbol.st_value,
                  table_type == SHT_DYNSYM ? max_exported_label_bytes : max_function_bytes);
}

}  // namespace

FunctionIndex::FunctionIndex(ElfFile& binary, ElfFile& details) {
  add_functions(details, SHT_SYMTAB);
  // MiniDebugInfo and partly stripped files leave out what is exported.
  add_functions(binary, SHT_DYNSYM);
  entries_.shrink_to_fit();
  // Symbol tables consist of long sorted runs, which merging makes use of.
  std::ranges::stable_sort(entries_, [](const Entry& left, const Entry& right) {
    if (left.address != right.address) return left.address < right.address;
    return left.is_label != right.is_label ? left.is_label != 0 : left.size > right.size;
  });
}

void FunctionIndex::add_functions(ElfFile& elf, uint32_t section_type) {
  const Section* section = elf.section_of_type(section_type);
  const Section* strings = section ? elf.section_at(section->sh_link) : nullptr;
  if (strings == nullptr || strings->sh_type != SHT_STRTAB) return;
  const size_t symbol_bytes = gelf_fsize(elf.handle(), ELF_T_SYM, 1, EV_CURRENT);
  Elf_Data* symbols = elf.load(section, ELF_T_SYM, max_symbols_per_section * symbol_bytes);
  if (symbols == nullptr) return;
  tables_.push_back({{elf.source(), strings->sh_offset, strings->sh_size}});

  const uint64_t thumb_bit = elf.machine() == EM_ARM ? 1 : 0;
  entries_.reserve(entries_.size() + symbols->d_size / symbol_bytes);
  GElf_Sym symbol;
  for (int i = 0; gelf_getsym(symbols, i, &symbol) != nullptr; i++) {
    if (!may_be_code(symbol)) continue;
    const bool is_label = symbol.st_size == 0;
    const uint64_t size = is_label ? reach_of_label(elf, symbol, section_type) : symbol.st_size;
    if (size == 0) continue;
    const unsigned bound = GELF_ST_BIND(symbol.st_info);
    const Binding exported = bound == STB_WEAK ? Binding::Weak : Binding::Global;
    entries_.push_back({symbol.st_value & ~thumb_bit, symbol.st_name, static_cast<uint32_t>(size),
                        is_label,
                        static_cast<uint32_t>(bound == STB_LOCAL ? Binding::Local : exported),
                        static_cast<uint32_t>(tables_.size() - 1)});
  }
}

std::optional<size_t> FunctionIndex::find(uint64_t address, UnwindIndex& unwind_index) const {
  const size_t end =
      std::ranges::upper_bound(entries_, address, {}, &Entry::address) - entries_.begin();
  if (end == 0) return std::nullopt;
  const auto holds = [](const Entry& entry, uint64_t place) {
    return place - entry.address < entry.size;
  };
  const Entry& nearest = entries_[end - 1];
  bool is_open_label = nearest.is_label != 0;
  for (size_t back = 1; back <= std::min(end, max_overlapping_symbols); ++back) {
    const Entry& entry = entries_[end - back];
    if (entry.is_label != 0) continue;
    if (holds(entry, address)) return end - back;
    is_open_label &= !holds(entry, nearest.address);  // a label ends with its function
  }
  if (!is_open_label) return std::nullopt;
  // A label that is in both symbol tables has two entries. The dynamic one sorts last and has the
  // shorter reach, so the earlier one is tried too.
  size_t label = end - 1;
  while (!holds(entries_[label], address)) {
    if (label == 0 || end - label > max_overlapping_symbols ||
        entries_[--label].address != nearest.address) {
      return std::nullopt;
    }
  }
  if (unwind_index.has_function_between(nearest.address, address)) return std::nullopt;
  return label;
}

std::pair<const FunctionIndex::Entry*, std::string> FunctionIndex::best_alias(
    size_t last_alias) const {
  const Entry& last = entries_[last_alias];
  std::optional<std::tuple<uint32_t, size_t, std::string, uint32_t>> best;
  const Entry* best_entry = nullptr;
  for (size_t back = 0; back <= std::min(last_alias, max_overlapping_symbols); ++back) {
    const Entry& entry = entries_[last_alias - back];
    if (entry.address != last.address || entry.is_label != last.is_label ||
        (entry.size != last.size && entry.is_label == 0)) {
      break;
    }
    const std::string name = tables_[entry.table].strings.symbol_at(entry.name_offset);
    std::tuple candidate(uint32_t{entry.binding}, name.size(), name, uint32_t{entry.table});
    if (name.empty() || (best && candidate >= *best)) continue;
    best = std::move(candidate);
    best_entry = &entry;
  }
  return {best_entry, best ? std::get<std::string>(*best) : ""};
}

FunctionName FunctionIndex::name_of(size_t function) {
  auto [entry, symbol] = best_alias(function);
  std::string name = demangle(symbol);
  if (name == symbol) return {std::move(name)};
  Table& table = tables_[entry->table];
  std::string signature = table.overloads.signature_if_overloaded(table.strings, symbol);
  return {std::move(signature.empty() ? name : signature), std::move(symbol)};
}

size_t FunctionIndex::memory_bytes() const {
  size_t bytes = entries_.capacity() * sizeof(Entry);
  for (const Table& table : tables_) bytes += table.overloads.memory_bytes();
  return bytes;
}

}  // namespace corebusy
