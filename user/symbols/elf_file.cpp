#include "symbols/elf_file.hpp"

#include <algorithm>
#include <bit>

#include "symbols/records.hpp"

namespace corebusy {
namespace {

constexpr size_t max_segments = 256;
constexpr size_t max_section_name_bytes = size_t{1} << 20;
constexpr size_t max_note_bytes = 4096;
constexpr char native_byte_order =
    std::endian::native == std::endian::little ? ELFDATA2LSB : ELFDATA2MSB;

template <typename Record>
std::vector<Record> read_records(const ByteSource& source, uint64_t offset, size_t count) {
  return records_in<Record>(source.read(offset, count * sizeof(Record)));
}

size_t padded_to_word(size_t size) { return (size + 3) & ~size_t{3}; }

}  // namespace

template <typename Header, typename Segment, typename Section>
bool ElfFile::read_headers() {
  const auto headers = read_records<Header>(*source_, 0, 1);
  if (headers.empty()) return false;
  const Header& header = headers.front();
  machine_ = header.e_machine;
  if (header.e_phentsize == sizeof(Segment)) {
    const size_t count = std::min<size_t>(header.e_phnum, max_segments);
    for (const Segment& segment : read_records<Segment>(*source_, header.e_phoff, count)) {
      if (segment.p_type != PT_LOAD || (segment.p_flags & PF_X) == 0) continue;
      code_segments_.push_back(
          {.p_offset = segment.p_offset, .p_vaddr = segment.p_vaddr, .p_filesz = segment.p_filesz});
    }
  }
  if (header.e_shentsize != sizeof(Section)) return true;
  for (const Section& section : read_records<Section>(*source_, header.e_shoff, header.e_shnum)) {
    sections_.push_back({.sh_name = section.sh_name,
                         .sh_type = section.sh_type,
                         .sh_addr = section.sh_addr,
                         .sh_offset = section.sh_offset,
                         .sh_size = section.sh_size,
                         .sh_link = section.sh_link,
                         .sh_entsize = section.sh_entsize});
  }
  if (header.e_shstrndx < sections_.size()) {
    section_names_ = content(&sections_[header.e_shstrndx], max_section_name_bytes);
  }
  return true;
}

std::optional<ElfFile> ElfFile::parse(std::shared_ptr<const ByteSource> source) {
  const std::string ident = source->read(0, EI_NIDENT);
  if (ident.size() < EI_NIDENT || !ident.starts_with(ELFMAG) ||
      ident[EI_DATA] != native_byte_order) {
    return std::nullopt;
  }
  ElfFile elf;
  elf.source_ = std::move(source);
  elf.is_64_bit_ = ident[EI_CLASS] == ELFCLASS64;
  const bool complete = elf.is_64_bit_ ? elf.read_headers<Elf64_Ehdr, Elf64_Phdr, Elf64_Shdr>()
                                       : elf.read_headers<Elf32_Ehdr, Elf32_Phdr, Elf32_Shdr>();
  if (!complete) return std::nullopt;
  return elf;
}

const Elf64_Shdr* ElfFile::section_named(std::string_view name) const {
  const std::string terminated = std::string(name) + '\0';
  const auto found = std::ranges::find_if(sections_, [&](const Elf64_Shdr& section) {
    return section.sh_name < section_names_.size() &&
           std::string_view(section_names_).substr(section.sh_name).starts_with(terminated);
  });
  return found == sections_.end() ? nullptr : &*found;
}

const Elf64_Shdr* ElfFile::section_of_type(uint32_t type) const {
  const auto found = std::ranges::find(sections_, type, &Elf64_Shdr::sh_type);
  return found == sections_.end() ? nullptr : &*found;
}

const Elf64_Shdr* ElfFile::linked_section(const Elf64_Shdr& section) const {
  return section.sh_link < sections_.size() ? &sections_[section.sh_link] : nullptr;
}

std::string ElfFile::content(const Elf64_Shdr* section, size_t max_bytes) const {
  if (section == nullptr || section->sh_type == SHT_NOBITS || section->sh_size > max_bytes) {
    return {};
  }
  return source_->read(section->sh_offset, section->sh_size);
}

size_t ElfFile::symbol_count(const Elf64_Shdr& table) const {
  return std::min(table.sh_size, source_->size()) /
         (is_64_bit_ ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym));
}

std::vector<Elf64_Sym> ElfFile::symbols(const Elf64_Shdr& table, size_t first, size_t count) const {
  if (first >= symbol_count(table)) return {};
  count = std::min(count, symbol_count(table) - first);
  if (is_64_bit_) {
    return read_records<Elf64_Sym>(*source_, table.sh_offset + first * sizeof(Elf64_Sym), count);
  }
  std::vector<Elf64_Sym> wide;
  for (const Elf32_Sym& symbol :
       read_records<Elf32_Sym>(*source_, table.sh_offset + first * sizeof(Elf32_Sym), count)) {
    wide.push_back({symbol.st_name, symbol.st_info, symbol.st_other, symbol.st_shndx,
                    symbol.st_value, symbol.st_size});
  }
  return wide;
}

std::string ElfFile::build_id() const {
  const Elf64_Shdr* section = section_named(".note.gnu.build-id");
  const std::string notes = content(section ? section : section_named(".note"), max_note_bytes);
  for (size_t at = 0; at + sizeof(Elf64_Nhdr) <= notes.size();) {
    const auto note = records_in<Elf64_Nhdr>(notes.substr(at, sizeof(Elf64_Nhdr))).front();
    const size_t owner = at + sizeof note;
    const size_t value = owner + padded_to_word(note.n_namesz);
    if (value + note.n_descsz > notes.size()) break;
    if (note.n_type == NT_GNU_BUILD_ID && notes.compare(owner, 3, ELF_NOTE_GNU) == 0) {
      return notes.substr(value, note.n_descsz);
    }
    at = value + padded_to_word(note.n_descsz);
  }
  return {};
}

std::optional<DebugLink> ElfFile::debug_link() const {
  const std::string link = content(section_named(".gnu_debuglink"), max_note_bytes);
  DebugLink result{.name = link.substr(0, link.find('\0'))};
  const size_t crc_offset = padded_to_word(result.name.size() + 1);
  if (result.name.empty() || result.name.find('/') != std::string::npos ||
      crc_offset + sizeof result.crc > link.size()) {
    return std::nullopt;
  }
  result.crc = records_in<uint32_t>(link.substr(crc_offset)).front();
  return result;
}

}  // namespace corebusy
