#include "probes/type_reader.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <string>

#include "base/error.hpp"

namespace corebusy {
namespace {

constexpr int deepest_nesting = 16;

Error lacking(std::string_view what) {
  return Error(fmt::format(
      "the kernel's types lack {}; give the vmlinux or BTF file of this very kernel with --btf",
      what));
}

// By kind: the size of a type's record, and of each of the items that follow it.
constexpr auto record_sizes = [] {
  std::array<std::pair<uint8_t, uint8_t>, 32> sizes{};
  for (int kind = BTF_KIND_INT; kind <= BTF_KIND_ENUM64; kind++)
    sizes[kind].first = sizeof(btf_type);
  for (const int kind : std::array<int, 3>{BTF_KIND_INT, BTF_KIND_VAR, BTF_KIND_DECL_TAG})
    sizes[kind].first += 4;
  sizes[BTF_KIND_ARRAY].first += sizeof(struct btf_array);
  for (const int kind :
       std::array<int, 4>{BTF_KIND_STRUCT, BTF_KIND_UNION, BTF_KIND_DATASEC, BTF_KIND_ENUM64})
    sizes[kind].second = 12;
  sizes[BTF_KIND_ENUM].second = sizes[BTF_KIND_FUNC_PROTO].second = 8;
  return sizes;
}();

}  // namespace

TypeReader::TypeReader(std::string_view bytes, Fetch fetch)
    : bytes_(bytes), fetch_(std::move(fetch)) {
  const auto header = value_at<btf_header>(0);
  if (header.magic != BTF_MAGIC) throw lacking("their header");
  milestones_ = {header.hdr_len + header.type_off};
  types_end_ = std::min(size_t{milestones_[0]} + header.type_len, bytes.size());
  names_start_ = size_t{header.hdr_len} + header.str_off;
}

std::string_view TypeReader::bytes_at(size_t offset, size_t size) {
  if (offset >= bytes_.size()) return {};
  if (fetch_) fetch_(offset, size);
  return bytes_.substr(offset, size);
}

bool TypeReader::is_named(uint32_t name_offset, std::string_view name) {
  const std::string_view text = bytes_at(names_start_ + name_offset, name.size() + 1);
  return text.size() > name.size() && text.starts_with(name) && text.back() == 0;
}

// Types have no index, and newer kernels sort them by name, so this may pass 100,000 of them.
// Returns the id and offset of the first that `stops_at`, or id 0.
template <typename Stop>
std::pair<uint32_t, size_t> TypeReader::scan_from(uint32_t id, const Stop& stops_at) {
  const size_t milestone = std::min<size_t>((id - 1) / ids_per_milestone, milestones_.size() - 1);
  size_t fetched_end = fetch_ ? 0 : bytes_.size();
  size_t offset = milestones_[milestone];
  for (id = milestone * ids_per_milestone + 1; offset + sizeof(btf_type) <= types_end_; id++) {
    if (id == milestones_.size() * ids_per_milestone + 1) milestones_.push_back(offset);
    if (offset + sizeof(btf_type) > fetched_end) fetched_end = fetch_(offset, sizeof(btf_type));
    btf_type type;
    std::memcpy(&type, &bytes_[offset], sizeof(type));
    if (stops_at(id, type)) return {id, offset};
    const auto [own_size, item_size] = record_sizes[BTF_INFO_KIND(type.info)];
    if (own_size == 0) break;
    offset += own_size + item_size * BTF_INFO_VLEN(type.info);
  }
  return {0, SIZE_MAX / 2};
}

size_t TypeReader::offset_of(uint32_t id) {
  if (id == 0) return SIZE_MAX / 2;  // void
  return scan_from(id, [id](uint32_t each, const btf_type&) { return each == id; }).second;
}

btf_type TypeReader::type_at(uint32_t id) { return value_at<btf_type>(offset_of(id)); }

uint32_t TypeReader::find(unsigned kind, std::string_view name, size_t fewest_members) {
  const uint32_t id = scan_from(1, [&](uint32_t, const btf_type& type) {
                        return BTF_INFO_VLEN(type.info) >= fewest_members &&
                               BTF_INFO_KIND(type.info) == kind && is_named(type.name_off, name);
                      }).first;
  if (id == 0) throw lacking(name);
  return id;
}

uint32_t TypeReader::plain_type(uint32_t id) {
  constexpr std::array<int, 6> wrappers{BTF_KIND_PTR,   BTF_KIND_TYPEDEF,  BTF_KIND_VOLATILE,
                                        BTF_KIND_CONST, BTF_KIND_RESTRICT, BTF_KIND_TYPE_TAG};
  for (int depth = 0; depth < deepest_nesting; depth++) {
    const btf_type type = type_at(id);
    const int kind = BTF_INFO_KIND(type.info);
    if (kind != BTF_KIND_ARRAY && std::ranges::find(wrappers, kind) == wrappers.end()) break;
    id = kind == BTF_KIND_ARRAY ? item_of<struct btf_array>(id, 0).type : type.type;
  }
  return id;
}

std::optional<TypeReader::Member> TypeReader::find_member(uint32_t id, std::string_view name,
                                                          int depth) {
  const btf_type type = type_at(id);
  const int kind = BTF_INFO_KIND(type.info);
  if ((kind != BTF_KIND_STRUCT && kind != BTF_KIND_UNION) || depth > deepest_nesting) return {};
  const size_t items = offset_of(id) + sizeof(type);
  for (size_t i = 0; i < BTF_INFO_VLEN(type.info); i++) {
    const auto item = value_at<btf_member>(items + i * sizeof(btf_member));
    const uint32_t bits =
        BTF_INFO_KFLAG(type.info) != 0 ? BTF_MEMBER_BIT_OFFSET(item.offset) : item.offset;
    if (item.name_off != 0) {
      if (is_named(item.name_off, name)) return Member{bits / 8, plain_type(item.type), bits % 8};
    } else if (const auto inner = find_member(plain_type(item.type), name, depth + 1)) {
      return Member{bits / 8 + inner->offset, inner->type, inner->bit};
    }
  }
  return {};
}

TypeReader::Member TypeReader::member(uint32_t type, std::string_view name) {
  if (const auto found = find_member(type, name, 0)) return *found;
  throw lacking(fmt::format("the member '{}'", name));
}

uint32_t TypeReader::enumerator(std::string_view type, std::string_view name) {
  const uint32_t id = find(BTF_KIND_ENUM, type);
  for (size_t i = 0; i < BTF_INFO_VLEN(type_at(id).info); i++) {
    const auto item = item_of<struct btf_enum>(id, i);
    if (is_named(item.name_off, name)) return item.val;
  }
  throw lacking(name);
}

}  // namespace corebusy
