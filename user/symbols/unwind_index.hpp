#pragma once

#include <vector>

#include "symbols/elf_file.hpp"

namespace corebusy {

// Where a file's functions begin, from .eh_frame_hdr, which stripping leaves in place. libdw
// would need all of .eh_frame in memory for that, which is many times the size.
class UnwindIndex {
 public:
  UnwindIndex() = default;
  explicit UnwindIndex(const ElfFile& binary);

  // How far `address` lies into its function; 0 if no function is known to hold it.
  uint64_t offset_in_function(uint64_t address);
  // Whether a function is known to begin after `start` and at or before `address`.
  bool has_function_between(uint64_t start, uint64_t address);
  // The address of the .eh_frame entry of the last function that begins at or before `address`.
  std::optional<uint64_t> description_near(uint64_t address);
  // The index is loaded by the first look-up, and is empty until then.
  [[nodiscard]] bool empty() const { return entries_.empty(); }
  [[nodiscard]] size_t memory_bytes() const { return entries_.capacity() * sizeof(Entry); }

 private:
  // Both are relative to the section.
  struct Entry {
    int32_t start;
    int32_t description;
  };

  void load();
  const Entry* last_function_at(uint64_t address);
  [[nodiscard]] uint64_t size_of(const Entry& function) const;

  SharedSource source_;
  GElf_Shdr section_{};
  bool is_loaded_ = false;  // most files have a name for everything, and never need it
  std::vector<Entry> entries_;
};

}  // namespace corebusy
