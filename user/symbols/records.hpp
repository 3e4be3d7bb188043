#pragma once

#include <cstring>
#include <string_view>
#include <vector>

namespace corebusy {

// The whole records in `bytes`, which need not be aligned.
template <typename Record>
std::vector<Record> records_in(std::string_view bytes) {
  std::vector<Record> records(bytes.size() / sizeof(Record));
  if (!records.empty()) std::memcpy(records.data(), bytes.data(), records.size() * sizeof(Record));
  return records;
}

}  // namespace corebusy
