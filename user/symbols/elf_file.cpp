#include "symbols/elf_file.hpp"

#include <elfutils/libdwelf.h>
#include <fmt/format.h>
#include <sys/mman.h>

#include <algorithm>
#include <bit>
#include <cstring>

namespace corebusy {
namespace {

constexpr uint64_t max_image_bytes = uint64_t{64} << 30;
constexpr size_t max_segments = 256;
constexpr size_t max_sections = 4096;
constexpr size_t max_section_name_bytes = size_t{1} << 20;
constexpr size_t max_one_section_name_bytes = 64;
constexpr size_t max_note_bytes = 4096;
constexpr size_t max_build_id_bytes = 64;
constexpr char native_byte_order =
    std::endian::native == std::endian::little ? ELFDATA2LSB : ELFDATA2MSB;

}  // namespace

void ElfFile::Unmap::operator()(char* image) const { munmap(image, size); }

bool ElfFile::fetch(Range range) {
  const size_t size = image_.get_deleter().size;
  if (range.offset > size || range.size > size - range.offset) return false;
  char* start = image_.get() + range.offset;
  const size_t in_page = range.offset % getpagesize();
  return mprotect(start - in_page, in_page + range.size, PROT_READ | PROT_WRITE) == 0 &&
         pread(source_->file().get(), start, range.size, static_cast<off_t>(range.offset)) ==
             static_cast<ssize_t>(range.size);
}

bool ElfFile::fetch_header(Range range) {
  if (!fetch(range)) return false;
  header_ranges_.push_back(range);
  return true;
}

// libelf allocates by the counts in the header, so a table that is too long is removed from our
// copy of the header.
template <typename Header>
bool ElfFile::fetch_tables() {
  if (!fetch_header({0, sizeof(Header)})) return false;
  Header header;
  std::memcpy(&header, image_.get(), sizeof header);
  const auto keep_if_sound = [&](auto& offset, auto& count, size_t size, size_t max_count) {
    const bool is_sound = count > 0 && count <= max_count && size <= sizeof(GElf_Shdr) &&
                          offset % sizeof(offset) == 0 && fetch_header({offset, count * size});
    if (!is_sound) offset = count = 0;
  };
  keep_if_sound(header.e_phoff, header.e_phnum, header.e_phentsize, max_segments);
  keep_if_sound(header.e_shoff, header.e_shnum, header.e_shentsize, max_sections);
  std::memcpy(image_.get(), &header, sizeof header);
  return true;
}

std::optional<ElfFile> ElfFile::parse(SharedSource source) {
  const std::string ident = source->read(0, EI_NIDENT);
  if (ident.size() < EI_NIDENT || !ident.starts_with(ELFMAG) ||
      ident[EI_DATA] != native_byte_order) {
    return std::nullopt;
  }
  const size_t size = std::min(source->size(), max_image_bytes);
  void* image = mmap(nullptr, size, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (image == MAP_FAILED) return std::nullopt;
  ElfFile file(std::move(source), static_cast<char*>(image), size);
  if (!(ident[EI_CLASS] == ELFCLASS64 ? file.fetch_tables<Elf64_Ehdr>()
                                      : file.fetch_tables<Elf32_Ehdr>())) {
    return std::nullopt;
  }
  // The file may have changed since its first bytes were checked.
  std::ranges::copy(ident, file.image_.get());
  elf_version(EV_CURRENT);
  file.elf_.reset(elf_memory(file.image_.get(), size));
  if (gelf_getehdr(file.handle(), &file.header_) == nullptr) return std::nullopt;
  file.list_segments();
  file.list_sections();
  return file;
}

void ElfFile::list_segments() {
  GElf_Phdr segment;
  for (int i = 0; i < header_.e_phnum && gelf_getphdr(handle(), i, &segment) != nullptr; i++) {
    if (segment.p_type == PT_LOAD) segments_.push_back(segment);
  }
}

void ElfFile::list_sections() {
  Section section{};
  while (sections_.size() < header_.e_shnum &&
         gelf_getshdr(elf_getscn(handle(), sections_.size()), &section) != nullptr) {
    sections_.push_back(section);
  }
  const Section* names = section_at(header_.e_shstrndx);
  if (names == nullptr || (names->sh_flags & SHF_COMPRESSED) != 0 ||
      names->sh_size > max_section_name_bytes ||
      !fetch_header({names->sh_offset, names->sh_size})) {
    return;
  }
  for (Section& each : sections_) {
    const char* name = elf_strptr(handle(), header_.e_shstrndx, each.sh_name);
    if (name != nullptr) each.name.assign(name, strnlen(name, max_one_section_name_bytes));
  }
}

const Section* ElfFile::section_named(std::string_view name) const {
  const auto found = std::ranges::find(sections_, name, &Section::name);
  return found == sections_.end() ? nullptr : &*found;
}

const Section* ElfFile::section_of_type(uint32_t type) const {
  const auto found = std::ranges::find(sections_, type, &Section::sh_type);
  return found == sections_.end() ? nullptr : &*found;
}

bool ElfFile::has_dwarf() const {
  return std::ranges::any_of(sections_, [](const Section& section) {
    return section.sh_type != SHT_NOBITS &&
           (section.name == ".debug_info" || section.name == ".zdebug_info");
  });
}

const Section* ElfFile::section_at(size_t index) const {
  return index < sections_.size() ? &sections_[index] : nullptr;
}

Elf_Data* ElfFile::load(const Section* section, Elf_Type type, size_t max_bytes) {
  if (section == nullptr || section->sh_type == SHT_NOBITS) return nullptr;
  const size_t size = std::min<uint64_t>(section->sh_size, max_bytes);
  if (size == 0 || !fetch({section->sh_offset, size})) return nullptr;
  return elf_getdata_rawchunk(handle(), static_cast<int64_t>(section->sh_offset), size, type);
}

std::string_view ElfFile::bytes(const Section* section, size_t max_bytes) {
  const Elf_Data* data = load(section, ELF_T_BYTE, max_bytes);
  return data ? std::string_view(static_cast<const char*>(data->d_buf), data->d_size) : "";
}

Fd ElfFile::excerpt(const std::vector<const Section*>& sections) const {
  Fd copy = memory_file();
  std::vector<Range> ranges = header_ranges_;
  for (const Section* section : sections) ranges.push_back({section->sh_offset, section->sh_size});
  for (const auto& [offset, size] : ranges) {
    if (!source_->copy(offset, size, copy, offset)) return {};
  }
  return copy;
}

// dwelf_elf_gnu_build_id() would do, but it brings 600 KB of libdwfl into the binary.
std::string ElfFile::build_id() {
  for (const Section& section : sections_) {
    Elf_Data* notes =
        section.sh_type == SHT_NOTE ? load(&section, ELF_T_NHDR, max_note_bytes) : nullptr;
    GElf_Nhdr note;
    size_t owner = 0;
    size_t value = 0;
    for (size_t at = 0; notes && (at = gelf_getnote(notes, at, &note, &owner, &value)) != 0;) {
      const auto* bytes = static_cast<const uint8_t*>(notes->d_buf);
      if (note.n_type == NT_GNU_BUILD_ID && note.n_descsz <= max_build_id_bytes &&
          note.n_namesz == sizeof ELF_NOTE_GNU &&
          std::memcmp(bytes + owner, ELF_NOTE_GNU, sizeof ELF_NOTE_GNU) == 0) {
        return fmt::format("{:02x}", fmt::join(bytes + value, bytes + value + note.n_descsz, ""));
      }
    }
  }
  return {};
}

std::optional<DebugLink> ElfFile::debug_link() {
  const Section* section = section_named(".gnu_debuglink");
  if (bytes(section, max_note_bytes).empty() || section->sh_size > max_note_bytes) {
    return std::nullopt;
  }
  GElf_Word crc = 0;
  const char* name = dwelf_elf_gnu_debuglink(handle(), &crc);
  if (name == nullptr || *name == '\0' || std::strchr(name, '/') != nullptr) return std::nullopt;
  return DebugLink{name, crc};
}

}  // namespace corebusy
