#pragma once

#include <elf.h>

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "symbols/byte_source.hpp"

namespace corebusy {

struct DebugLink {
  std::string name;
  uint32_t crc = 0;
};

// The headers of a 32-bit or 64-bit ELF file in our byte order, widened to 64 bits. No count or
// size in the file is trusted, and symbols are read in pieces, so memory use is bounded.
class ElfFile {
 public:
  static std::optional<ElfFile> parse(std::shared_ptr<const ByteSource> source);

  [[nodiscard]] const Elf64_Shdr* section_named(std::string_view name) const;
  [[nodiscard]] const Elf64_Shdr* section_of_type(uint32_t type) const;
  [[nodiscard]] const Elf64_Shdr* linked_section(const Elf64_Shdr& section) const;
  // Empty if there is no such section, or it is larger than `max_bytes`.
  [[nodiscard]] std::string content(const Elf64_Shdr* section, size_t max_bytes) const;
  // Up to `count` entries of a symbol table, from index `first` on.
  [[nodiscard]] std::vector<Elf64_Sym> symbols(const Elf64_Shdr& table, size_t first,
                                               size_t count) const;
  [[nodiscard]] size_t symbol_count(const Elf64_Shdr& table) const;

  // The raw bytes; empty if there is none.
  [[nodiscard]] std::string build_id() const;
  [[nodiscard]] std::optional<DebugLink> debug_link() const;

  [[nodiscard]] const std::vector<Elf64_Phdr>& code_segments() const { return code_segments_; }
  [[nodiscard]] const std::shared_ptr<const ByteSource>& source() const { return source_; }
  [[nodiscard]] bool is_x86_64() const { return is_64_bit_ && machine_ == EM_X86_64; }
  [[nodiscard]] uint16_t machine() const { return machine_; }

 private:
  template <typename Header, typename Segment, typename Section>
  bool read_headers();

  std::shared_ptr<const ByteSource> source_;
  bool is_64_bit_ = false;
  uint16_t machine_ = EM_NONE;
  std::vector<Elf64_Phdr> code_segments_;
  std::vector<Elf64_Shdr> sections_;
  std::string section_names_;
};

}  // namespace corebusy
