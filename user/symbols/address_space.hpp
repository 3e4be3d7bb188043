#pragma once

#include <cstdint>
#include <memory>
#include <vector>

namespace corebusy {

class CodeFile;

struct Region {
  uint64_t start = 0;
  uint64_t end = 0;
  uint64_t offset_bias = 0;        // address + this = file offset, modulo 2^64
  std::shared_ptr<CodeFile> file;  // null for generated code
  uint64_t since_ns = 0;
  uint64_t image_start = 0;  // see CodeMapping; if set, offset_bias does not apply

  [[nodiscard]] bool holds(uint64_t address) const { return address >= start && address < end; }
  [[nodiscard]] bool means_same_as(const Region& other) const {
    return file == other.file &&
           (!file || (offset_bias == other.offset_bias && image_start == other.image_start));
  }
};

// The executable regions of one program, now and in the recent past.
class AddressSpace {
 public:
  // True if the region replaces other code, so that an address changes its meaning.
  bool add(const Region& region);
  [[nodiscard]] const Region* find(uint64_t address, uint64_t time_ns) const;
  [[nodiscard]] bool overlaps(const Region& region) const;
  void forget_before(uint64_t time_ns);

  [[nodiscard]] bool empty() const { return current_.empty(); }
  [[nodiscard]] bool is_full() const;
  [[nodiscard]] bool may_have_generated_code() const { return may_have_generated_code_; }
  [[nodiscard]] const std::vector<Region>& regions() const { return current_; }

 private:
  struct Covered {
    Region region;
    uint64_t until_ns;
  };

  [[nodiscard]] std::vector<Region>::const_iterator first_ending_after(uint64_t address) const;

  std::vector<Region> current_;   // disjoint, by address
  std::vector<Covered> covered_;  // oldest first
  bool may_have_generated_code_ = false;
};

}  // namespace corebusy
