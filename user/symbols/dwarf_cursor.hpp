#pragma once

#include <cstdint>
#include <string_view>

#include "symbols/records.hpp"

namespace corebusy {

// Reads DWARF's numbers from untrusted bytes. Past their end it gives zeros, and has failed.
class DwarfCursor {
 public:
  explicit DwarfCursor(std::string_view bytes) : rest_(bytes) {}

  std::string_view take(uint64_t size) {
    if (size > rest_.size()) fail();
    const std::string_view taken = rest_.substr(0, size);
    rest_.remove_prefix(taken.size());
    return taken;
  }
  template <typename Number>
  Number fixed() {
    return record_in<Number>(take(sizeof(Number)));
  }
  uint8_t byte() { return fixed<uint8_t>(); }
  uint64_t unsigned_number() { return variable(false); }
  // In two's complement, so that sums and products wrap.
  uint64_t signed_number() { return variable(true); }

  void fail() {
    has_failed_ = true;
    rest_ = {};
  }
  [[nodiscard]] bool has_failed() const { return has_failed_; }
  [[nodiscard]] std::string_view rest() const { return rest_; }

 private:
  uint64_t variable(bool is_signed) {
    uint64_t value = 0;
    for (int shift = 0; shift < 64; shift += 7) {
      const uint8_t part = byte();
      value |= uint64_t{part & 0x7fU} << shift;
      if ((part & 0x80) != 0) continue;
      const bool is_negative = is_signed && (part & 0x40) != 0 && shift + 7 < 64;
      return is_negative ? value | ~uint64_t{0} << (shift + 7) : value;
    }
    fail();
    return 0;
  }

  std::string_view rest_;
  bool has_failed_ = false;
};

}  // namespace corebusy
