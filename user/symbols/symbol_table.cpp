#include "symbols/symbol_table.hpp"

#include <algorithm>

#include "symbols/demangle.hpp"
#include "symbols/dwarf_lines.hpp"

namespace corebusy {
namespace {

constexpr size_t max_cached_name_bytes = size_t{4} << 20;
constexpr size_t cached_name_overhead = 96;

bool is_code(const GElf_Phdr& segment) { return (segment.p_flags & PF_X) != 0; }

}  // namespace

SymbolTable::SymbolTable(ElfFile& binary, const SharedSource& debug_file)
    : binary_(binary.source()),
      build_id_(binary.build_id()),
      segments_(binary.loaded_segments()),
      unwind_index_(binary) {
  std::optional<ElfFile> details = debug_file ? ElfFile::parse(debug_file) : std::nullopt;
  frame_rules_ = FrameRules(binary, details ? *details : binary);
  functions_ = FunctionIndex(binary, details ? *details : binary);
  if (binary.section_of_type(SHT_SYMTAB) == nullptr) go_functions_ = GoFunctions(binary);
  std::ranges::copy_if(binary.sections(), std::back_inserter(plt_sections_), is_plt);
  const Section* imports = binary.section_of_type(SHT_DYNSYM);
  if (const Section* strings = imports ? binary.section_at(imports->sh_link) : nullptr) {
    stub_names_ = {binary_, strings->sh_offset, strings->sh_size};
  }
}

std::vector<const Section*> SymbolTable::sections_needed(const ElfFile& file, bool with_lines) {
  const bool is_stripped = file.section_of_type(SHT_SYMTAB) == nullptr;
  const Section* go_table = GoFunctions::section_in(file);
  std::vector<const Section*> needed;
  for (const Section& section : file.sections()) {
    const uint32_t type = section.sh_type;
    if (type == SHT_NOBITS || section.sh_offset > file.source()->size() ||
        section.sh_size > file.source()->size() - section.sh_offset) {
      continue;
    }
    if (type == SHT_SYMTAB || type == SHT_DYNSYM || type == SHT_STRTAB || type == SHT_NOTE ||
        describes_plt_stubs(section) || (with_lines && describes_lines(section.name)) ||
        section.name == ".eh_frame_hdr" || FrameRules::needs(section) ||
        (is_stripped && &section == go_table)) {
      needed.push_back(&section);
    }
  }
  return needed;
}

std::optional<uint64_t> SymbolTable::offset_of_loaded(uint64_t distance) const {
  if (segments_.empty()) return std::nullopt;
  const uint64_t address = segments_[0].p_vaddr - segments_[0].p_offset + distance;
  for (const GElf_Phdr& segment : segments_) {
    const uint64_t within = address - segment.p_vaddr;
    if (is_code(segment) && within < segment.p_filesz) return segment.p_offset + within;
  }
  return std::nullopt;
}

std::optional<uint64_t> SymbolTable::address_of_code(uint64_t file_offset) const {
  const auto segment = std::ranges::find_if(segments_, [&](const GElf_Phdr& candidate) {
    return is_code(candidate) && file_offset - candidate.p_offset < candidate.p_filesz;
  });
  if (segment == segments_.end()) return std::nullopt;
  return file_offset - segment->p_offset + segment->p_vaddr;
}

const FrameRule* SymbolTable::frame_rule_at(uint64_t file_offset) {
  const auto address = address_of_code(file_offset);
  if (!address) return nullptr;
  if (const FrameRule* known = frame_rules_.known_at(*address)) return known;
  return &frame_rules_.add(*address, unwind_index_,
                           [this](uint64_t code) { return name_at(code).readable; });
}

CodePlace SymbolTable::locate(uint64_t file_offset) {
  const auto code = address_of_code(file_offset);
  if (!code) return {.file_offset = file_offset};
  const uint64_t address = *code;
  if (FunctionName name = name_at(address); !name.readable.empty())
    return {std::move(name), 0, address};
  // Unnamed code is placed at the start of its function. A row for each instruction would scatter
  // the function's weight over ever more rows.
  return {.file_offset = file_offset - unwind_index_.offset_in_function(address),
          .address = address};
}

FunctionName SymbolTable::name_at(uint64_t address) {
  const auto holds_address = [&](const Section& section) { return section.holds(address); };
  if (std::ranges::any_of(plt_sections_, holds_address)) return stub_at(address);
  if (std::string name = go_functions_.name_at(address); !name.empty()) return {std::move(name)};
  return function_at(address);
}

FunctionName SymbolTable::function_at(uint64_t address) {
  const auto function = functions_.find(address, unwind_index_);
  if (!function) return {};
  if (name_bytes_ > max_cached_name_bytes) {
    names_.clear();
    name_bytes_ = 0;
  }
  const auto [cached, added] = names_.try_emplace(*function);
  FunctionName& name = cached->second;
  if (added) {
    name = functions_.name_of(*function);
    name_bytes_ += name.readable.size() + name.linkage.size() + cached_name_overhead;
  }
  return name;
}

FunctionName SymbolTable::stub_at(uint64_t address) {
  if (!stubs_) {
    std::optional<ElfFile> binary = ElfFile::parse(binary_);
    stubs_ = binary ? find_plt_stubs(*binary) : std::vector<PltStub>();
  }
  const auto next = std::ranges::upper_bound(*stubs_, address, {}, &PltStub::address);
  std::string target;
  if (next != stubs_->begin() && address - next[-1].address < next[-1].size) {
    target = next[-1].resolver != 0 ? function_at(next[-1].resolver).readable
                                    : demangle(stub_names_.symbol_at(next[-1].name_offset));
  }
  return {target.empty() ? "[plt]" : target + "@plt"};
}

size_t SymbolTable::memory_bytes() const {
  return frame_rules_.memory_bytes() + functions_.memory_bytes() + go_functions_.memory_bytes() +
         unwind_index_.memory_bytes() + (stubs_ ? stubs_->capacity() * sizeof(PltStub) : 0) +
         name_bytes_;
}

}  // namespace corebusy
