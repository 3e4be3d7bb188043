#pragma once

#include <vector>

#include "symbols/string_table.hpp"

namespace corebusy {

// Finds the C++ functions of one string table that share a name. Demangling them all would take
// too long, so only those whose mangled names begin alike are compared.
class Overloads {
 public:
  // The name with its parameters, if another function differs only in those; else empty.
  // `strings` is always the same table.
  std::string signature_if_overloaded(const StringTable& strings, const std::string& symbol);
  [[nodiscard]] size_t memory_bytes() const { return namesakes_.capacity() * sizeof(Namesake); }

 private:
  struct Namesake {
    uint32_t stem_hash;
    uint32_t name_offset;

    bool operator<(const Namesake& other) const { return stem_hash < other.stem_hash; }
  };

  void load(const StringTable& strings);

  bool is_loaded_ = false;
  std::vector<Namesake> namesakes_;  // by hash; only those whose hash occurs more than once
};

// The part of a mangled C++ name before its parameters, or the beginning of that part.
std::string_view mangled_stem(std::string_view symbol);

}  // namespace corebusy
