#pragma once

#include <optional>
#include <unordered_map>

#include "symbols/elf_file.hpp"
#include "symbols/frame_program.hpp"

namespace corebusy {

// A file's .eh_frame or .debug_frame. It stays on disk, and one function's entry is read at a time.
class FrameSection {
 public:
  FrameSection() = default;
  // `section` may be null.
  FrameSection(const ElfFile& file, const Section* section);
  static const Section* debug_frame_in(const ElfFile& file);

  // Nothing if no function's entry holds the address. `entry_address` is where .eh_frame_hdr says
  // that the entry is; without it, the first call reads the whole section.
  std::optional<FrameRule> rule_at(uint64_t address, std::optional<uint64_t> entry_address = {});

  [[nodiscard]] bool exists() const { return source_ != nullptr; }
  [[nodiscard]] uint64_t bytes_run() const { return bytes_run_; }
  [[nodiscard]] size_t memory_bytes() const;

 private:
  // A function's entry: DWARF's FDE.
  struct Description {
    const FrameCommons* commons;
    uint64_t start;
    uint64_t size;
    std::string_view instructions;
  };
  struct Listed {
    uint64_t start;
    uint64_t position;
  };

  void unpack();
  void list_functions();
  [[nodiscard]] std::string read(uint64_t position, uint64_t size) const;
  [[nodiscard]] std::string entry_at(uint64_t position) const;
  const FrameCommons* commons_at(uint64_t position);
  std::optional<Description> describe(std::string_view entry, uint64_t position);

  SharedSource source_;
  Section section_{};
  bool is_eh_frame_ = false;
  bool is_listed_ = false;
  size_t unpacked_bytes_ = 0;
  uint64_t bytes_run_ = 0;
  std::vector<Listed> functions_;  // by start
  std::unordered_map<uint64_t, std::optional<FrameCommons>> commons_;
};

}  // namespace corebusy
