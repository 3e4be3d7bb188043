#pragma once

#include <gelf.h>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/owned.hpp"
#include "symbols/byte_source.hpp"

namespace corebusy {

struct Section : GElf_Shdr {
  std::string name;

  [[nodiscard]] bool holds(uint64_t address) const { return address - sh_addr < sh_size; }
};

struct DebugLink {
  std::string name;
  uint32_t crc = 0;
};

// An ELF file in our byte order, parsed by libelf. The library never sees the file itself, where
// a false size could make it read or allocate without limit. It gets an image of the same layout
// that reads as zeros, except for the headers and what load() has brought in. That memory is held
// until the object goes, so keep one only while building a table from it.
class ElfFile {
 public:
  static std::optional<ElfFile> parse(SharedSource source);

  [[nodiscard]] const Section* section_named(std::string_view name) const;
  [[nodiscard]] const Section* section_of_type(uint32_t type) const;
  [[nodiscard]] const Section* section_at(size_t index) const;

  // Brings in a section, or its first `max_bytes`, as records of `type` for gelf_getsym() and the
  // like. Null if there is no such section, or the file is too short for it.
  Elf_Data* load(const Section* section, Elf_Type type, size_t max_bytes);
  // The same, as bytes.
  std::string_view bytes(const Section* section, size_t max_bytes);
  // For libdw. Load the sections that it is to read first.
  [[nodiscard]] Elf* handle() const { return elf_.get(); }

  // A file in memory with the same layout, holding only the headers and the given sections.
  [[nodiscard]] Fd excerpt(const std::vector<const Section*>& sections) const;

  [[nodiscard]] bool has_dwarf() const;
  // In hex; empty if there is none.
  std::string build_id();
  std::optional<DebugLink> debug_link();

  [[nodiscard]] const std::vector<Section>& sections() const { return sections_; }
  [[nodiscard]] const std::vector<GElf_Phdr>& loaded_segments() const { return segments_; }
  [[nodiscard]] const SharedSource& source() const { return source_; }
  [[nodiscard]] bool is_64_bit() const { return header_.e_ident[EI_CLASS] == ELFCLASS64; }
  [[nodiscard]] uint64_t entry_point() const { return header_.e_entry; }
  [[nodiscard]] uint16_t machine() const { return header_.e_machine; }

 private:
  struct Unmap {
    size_t size;
    void operator()(char* image) const;
  };
  struct Range {
    uint64_t offset;
    uint64_t size;
  };

  ElfFile(SharedSource source, char* image, size_t size)
      : source_(std::move(source)), image_(image, Unmap{size}) {}
  bool fetch(Range range);
  bool fetch_header(Range range);
  template <typename Header>
  bool fetch_tables();
  void list_segments();
  void list_sections();

  SharedSource source_;
  std::unique_ptr<char, Unmap> image_;
  Owned<Elf, elf_end> elf_;
  GElf_Ehdr header_{};
  std::vector<Range> header_ranges_;
  std::vector<GElf_Phdr> segments_;
  std::vector<Section> sections_;
};

}  // namespace corebusy
