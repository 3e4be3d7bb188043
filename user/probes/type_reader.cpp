#include "probes/type_reader.hpp"

#include <fmt/format.h>

#include <algorithm>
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

size_t size_after_header(const btf_type& type) {
  const size_t items = BTF_INFO_VLEN(type.info);
  switch (BTF_INFO_KIND(type.info)) {
    case BTF_KIND_INT:
    case BTF_KIND_VAR:
    case BTF_KIND_DECL_TAG:
      return 4;
    case BTF_KIND_ARRAY:
      return sizeof(struct btf_array);
    case BTF_KIND_STRUCT:
    case BTF_KIND_UNION:
    case BTF_KIND_DATASEC:
    case BTF_KIND_ENUM64:
      return items * 12;
    case BTF_KIND_ENUM:
    case BTF_KIND_FUNC_PROTO:
      return items * 8;
    default:
      if (BTF_INFO_KIND(type.info) > BTF_KIND_ENUM64) throw lacking("a form that we know");
      return 0;
  }
}

}  // namespace

TypeReader::TypeReader(Source source)
    : source_(std::move(source)), blocks_(std::make_unique_for_overwrite<Block[]>(cached_blocks)) {
  const auto header = value_at<btf_header>(0);
  if (header.magic != BTF_MAGIC) throw lacking("their header");
  offsets_ = {0, header.hdr_len + header.type_off};  // id 0 is void
  types_end_ = size_t{offsets_[1]} + header.type_len;
  names_start_ = size_t{header.hdr_len} + header.str_off;
}

// Bytes past the end are left as they are.
void TypeReader::read(size_t offset, std::span<char> into) {
  while (!into.empty()) {
    const std::span blocks(blocks_.get(), cached_blocks);
    const size_t within = offset % sizeof(Block::bytes);
    auto block = std::ranges::find(blocks, offset - within, &Block::offset);
    if (block == blocks.end()) {
      block = blocks.begin() + oldest_block_++ % cached_blocks;
      block->offset = offset - within;
      block->size = source_(block->offset, block->bytes);
    }
    if (within >= block->size) return;
    const size_t size = std::min(into.size(), block->size - within);
    std::copy_n(&block->bytes[within], size, into.data());
    into = into.subspan(size);
    offset += size;
  }
}

bool TypeReader::is_named(uint32_t name_offset, std::string_view name) {
  std::array<char, 32> text{};
  read(names_start_ + name_offset,
       std::span(text).first(std::min(name.size() + 1, text.size() - 1)));
  return text.data() == name;
}

btf_type TypeReader::type_at(uint32_t id) {
  while (offsets_.size() <= id && offsets_.back() < types_end_) {
    const auto passed = value_at<btf_type>(offsets_.back());
    offsets_.push_back(offsets_.back() + sizeof(passed) + size_after_header(passed));
  }
  return id > 0 && id < offsets_.size() && offsets_[id] < types_end_
             ? value_at<btf_type>(offsets_[id])
             : btf_type{};
}

uint32_t TypeReader::find(unsigned kind, std::string_view name, size_t fewest_members) {
  for (uint32_t id = 1;; id++) {
    const btf_type type = type_at(id);
    if (BTF_INFO_KIND(type.info) == BTF_KIND_UNKN) throw lacking(name);
    if (BTF_INFO_KIND(type.info) == kind && BTF_INFO_VLEN(type.info) >= fewest_members &&
        is_named(type.name_off, name)) {
      return id;
    }
  }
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
  for (size_t i = 0; i < BTF_INFO_VLEN(type.info); i++) {
    const auto item = item_of<btf_member>(id, i);
    const uint32_t offset =
        (BTF_INFO_KFLAG(type.info) != 0 ? BTF_MEMBER_BIT_OFFSET(item.offset) : item.offset) / 8;
    if (item.name_off != 0) {
      if (is_named(item.name_off, name)) return Member{offset, plain_type(item.type)};
    } else if (const auto inner = find_member(plain_type(item.type), name, depth + 1)) {
      return Member{offset + inner->offset, inner->type};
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
