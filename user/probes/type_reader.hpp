#pragma once

#include <linux/btf.h>

#include <array>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

namespace corebusy {

// Looks up single types in BTF, and reads only as far as it must. The types that we need are near
// the start; libbpf would parse all 6 MB, which takes 25 ms and 10 MB. Each call throws if what
// it looks for is not there.
class TypeReader {
 public:
  // Fills `block` from that offset, and returns how many bytes there were.
  using Source = std::function<size_t(size_t offset, std::span<char> block)>;

  struct Member {
    uint32_t offset;  // in bytes
    uint32_t type;    // without its pointers, arrays and qualifiers
  };

  explicit TypeReader(Source source);

  // Comparing a name takes a read of its own, which `fewest_members` spares most types.
  uint32_t find(unsigned kind, std::string_view name, size_t fewest_members = 1);
  Member member(uint32_t type, std::string_view name);
  uint32_t size_of(uint32_t type) { return type_at(type).size; }
  uint32_t enumerator(std::string_view type, std::string_view name);

 private:
  struct Block {
    size_t offset = SIZE_MAX;
    size_t size = 0;
    std::array<char, 4096> bytes;
  };

  void read(size_t offset, std::span<char> into);
  template <typename T>
  T value_at(size_t offset) {
    T value{};
    read(offset, {reinterpret_cast<char*>(&value), sizeof(value)});
    return value;
  }
  bool is_named(uint32_t name_offset, std::string_view name);
  btf_type type_at(uint32_t id);
  template <typename Item>
  Item item_of(uint32_t id, size_t index) {
    return value_at<Item>(offsets_[id] + sizeof(btf_type) + index * sizeof(Item));
  }
  uint32_t plain_type(uint32_t id);
  std::optional<Member> find_member(uint32_t type, std::string_view name, int depth);

  static constexpr size_t cached_blocks = 8;

  Source source_;
  std::unique_ptr<Block[]> blocks_;
  size_t oldest_block_ = 0;
  size_t types_end_ = 0;
  size_t names_start_ = 0;
  std::vector<uint32_t> offsets_;  // by id, of the types passed so far
};

}  // namespace corebusy
