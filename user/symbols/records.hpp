#pragma once

#include <cstring>
#include <string>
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

// The first record, or one of zeros if `bytes` is too short.
template <typename Record>
Record record_in(std::string_view bytes) {
  Record record{};
  if (bytes.size() >= sizeof record) std::memcpy(&record, bytes.data(), sizeof record);
  return record;
}

template <typename Record>
std::string bytes_of(const Record& record) {
  static_assert(std::is_trivially_copyable_v<Record>);
  return {reinterpret_cast<const char*>(&record), sizeof record};
}

}  // namespace corebusy
