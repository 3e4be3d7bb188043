#pragma once

#include <linux/btf.h>

#include <cstdint>
#include <functional>
#include <optional>
#include <string_view>
#include <vector>

namespace corebusy {

// Looks up single types in BTF, and touches only as much of it as it must; libbpf would parse all
// 6 MB, which takes 25 ms and 10 MB. Each call throws if what it looks for is not there.
class TypeReader {
 public:
  // Makes sure that `size` bytes from `offset` are in memory, and returns where those end that are.
  using Fetch = std::function<size_t(size_t offset, size_t size)>;

  struct Member {
    uint32_t offset;   // in bytes
    uint32_t type;     // without its pointers, arrays and qualifiers
    uint32_t bit = 0;  // of a bit field, in its first byte
  };

  // Without `fetch`, all of `bytes` are in memory.
  explicit TypeReader(std::string_view bytes, Fetch fetch = {});

  // Comparing a name takes a read of its own, which `fewest_members` spares most types.
  uint32_t find(unsigned kind, std::string_view name, size_t fewest_members = 1);
  Member member(uint32_t type, std::string_view name);
  std::optional<Member> find_member(uint32_t type, std::string_view name, int depth = 0);
  uint32_t size_of(uint32_t type) { return type_at(type).size; }
  uint32_t enumerator(std::string_view type, std::string_view name);

 private:
  // Shorter at the end of the data.
  std::string_view bytes_at(size_t offset, size_t size);
  template <typename T>
  T value_at(size_t offset) {
    T value{};
    bytes_at(offset, sizeof(value)).copy(reinterpret_cast<char*>(&value), sizeof(value));
    return value;
  }
  template <typename Stop>
  std::pair<uint32_t, size_t> scan_from(uint32_t id, const Stop& stops_at);
  size_t offset_of(uint32_t id);
  bool is_named(uint32_t name_offset, std::string_view name);
  btf_type type_at(uint32_t id);
  template <typename Item>
  Item item_of(uint32_t id, size_t index) {
    return value_at<Item>(offset_of(id) + sizeof(btf_type) + index * sizeof(Item));
  }
  uint32_t plain_type(uint32_t id);

  static constexpr uint32_t ids_per_milestone = 64;

  std::string_view bytes_;
  Fetch fetch_;
  size_t types_end_ = 0;
  size_t names_start_ = 0;
  std::vector<uint32_t> milestones_;  // the offsets of ids 1, 65 and so on, as far as we have come
};

}  // namespace corebusy
