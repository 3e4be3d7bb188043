#pragma once

#include <algorithm>
#include <string>

#include "symbols/byte_source.hpp"

namespace corebusy {

// Names that stay in their file until they are asked for.
struct StringTable {
  static constexpr size_t usual_name_bytes = 256;
  static constexpr size_t max_name_bytes = 4096;

  SharedSource source;
  uint64_t offset = 0;
  uint64_t size = 0;

  // Empty if the file has been written to.
  [[nodiscard]] std::string at(uint64_t index) const {
    if (index >= size) return {};
    const auto read = [&](size_t most) {
      return source->read(offset + index, std::min(size - index, most));
    };
    std::string bytes = read(usual_name_bytes);
    if (bytes.find('\0') == std::string::npos) bytes = read(max_name_bytes);
    return source->changed() ? "" : bytes.substr(0, bytes.find('\0'));
  }
  // Without its version: "memcpy@@GLIBC_2.14" is memcpy.
  [[nodiscard]] std::string symbol_at(uint64_t index) const {
    const std::string name = at(index);
    return name.substr(0, name.find('@'));
  }
};

}  // namespace corebusy
