#include "symbols/debug_file.hpp"

#include <fmt/format.h>
#include <lzma.h>
#include <zlib.h>

#include "base/owned.hpp"
#include "symbols/untrusted_file.hpp"

namespace corebusy {
namespace {

constexpr uint64_t max_checksummed_bytes = uint64_t{512} << 20;
constexpr size_t max_packed_debug_bytes = size_t{8} << 20;
constexpr size_t max_unpacked_debug_bytes = size_t{32} << 20;
constexpr uint64_t max_decoder_bytes = uint64_t{80} << 20;  // xz -9 needs 65 MiB of addresses.
constexpr size_t debug_block_bytes = size_t{64} << 10;

bool has_crc(const ByteSource& source, uint32_t expected) {
  if (source.size() > max_checksummed_bytes) return false;
  uLong crc = 0;
  for (uint64_t offset = 0; offset < source.size(); offset += debug_block_bytes) {
    const std::string block = source.read(offset, debug_block_bytes);
    crc = crc32_z(crc, reinterpret_cast<const Bytef*>(block.data()), block.size());
  }
  return crc == expected;
}

// A user must not get at the names in someone else's private file by linking to it.
bool may_describe(const Fd& debug_file, const ElfFile& binary) {
  const auto debug = status_of(debug_file);
  const auto program = status_of(binary.source()->file());
  return debug &&
         ((debug->stx_mode & S_IROTH) != 0 || (program && program->stx_uid == debug->stx_uid));
}

std::optional<ElfFile> open_debug_file(const Fd& root, const std::string& path,
                                       const ElfFile& binary, std::optional<uint32_t> crc) {
  Fd file = open_for_reading(open_handle_in_root(root, path));
  if (!may_describe(file, binary)) return std::nullopt;
  auto debug = ElfFile::parse(std::make_shared<ByteSource>(std::move(file)));
  if (!debug || debug->section_of_type(SHT_SYMTAB) == nullptr) return std::nullopt;
  const std::string wanted = binary.build_id();
  const std::string found = debug->build_id();
  const bool same_build =
      !wanted.empty() && !found.empty() ? wanted == found : crc && has_crc(*debug->source(), *crc);
  return same_build ? debug : std::nullopt;
}

std::optional<ElfFile> unpack_mini_debug_info(const ElfFile& binary) {
  const std::string packed =
      binary.content(binary.section_named(".gnu_debugdata"), max_packed_debug_bytes);
  lzma_stream stream = LZMA_STREAM_INIT;
  if (packed.empty() || lzma_stream_decoder(&stream, max_decoder_bytes, 0) != LZMA_OK) {
    return std::nullopt;
  }
  const Owned<lzma_stream, lzma_end> decoder(&stream);
  stream.next_in = reinterpret_cast<const uint8_t*>(packed.data());
  stream.avail_in = packed.size();
  std::string image;
  lzma_ret result = LZMA_OK;
  while (result == LZMA_OK && stream.total_out < max_unpacked_debug_bytes) {
    image.resize(stream.total_out + debug_block_bytes);
    stream.next_out = reinterpret_cast<uint8_t*>(image.data()) + stream.total_out;
    stream.avail_out = debug_block_bytes;
    result = lzma_code(&stream, LZMA_FINISH);
  }
  if (result != LZMA_STREAM_END) return std::nullopt;
  image.resize(stream.total_out);
  image.shrink_to_fit();
  return ElfFile::parse(std::make_shared<ByteSource>(std::move(image)));
}

std::string build_id_path(const std::string& id) {
  std::string hex;
  for (const char byte : id) hex += fmt::format("{:02x}", static_cast<uint8_t>(byte));
  return fmt::format("/usr/lib/debug/.build-id/{}/{}.debug", hex.substr(0, 2), hex.substr(2));
}

}  // namespace

std::optional<ElfFile> find_debug_file(const ElfFile& binary, const std::string& path,
                                       const Fd& target_root) {
  const Fd own_root = open_handle("/");
  const auto search = [&](const std::string& candidate, std::optional<uint32_t> crc) {
    auto debug = open_debug_file(target_root, candidate, binary, crc);
    return debug ? debug : open_debug_file(own_root, candidate, binary, crc);
  };
  if (const std::string id = binary.build_id(); !id.empty()) {
    if (auto debug = search(build_id_path(id), std::nullopt)) return debug;
  }
  if (const auto link = binary.debug_link()) {
    const std::string folder = path.substr(0, path.rfind('/') + 1);
    for (const std::string& place : {folder, folder + ".debug/", "/usr/lib/debug" + folder}) {
      if (auto debug = search(place + link->name, link->crc)) return debug;
    }
  }
  return unpack_mini_debug_info(binary);
}

}  // namespace corebusy
