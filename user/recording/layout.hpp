#pragma once

#include <bit>
#include <cstdint>
#include <string_view>

namespace corebusy {

static_assert(std::endian::native == std::endian::little,
              "the headers are written as they lie in memory");

inline constexpr std::string_view recording_magic = "COREBUSY";
inline constexpr uint32_t recording_version = 2;
inline constexpr size_t most_frame_bytes = size_t{128} << 20;

// The complement tells a damaged number from a file that was merely cut short, or is newer.
struct CheckedNumber {
  uint32_t value = 0;
  uint32_t complement = 0;

  static CheckedNumber of(uint32_t number) { return {number, ~number}; }
  [[nodiscard]] bool is_intact() const { return value == ~complement; }
  [[nodiscard]] std::string_view bytes() const {
    return {reinterpret_cast<const char*>(this), sizeof(*this)};
  }
};

}  // namespace corebusy
