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

SharedSource open_debug_file(const Fd& handle, const ElfFile& binary, const std::string& build_id,
                             std::optional<uint32_t> crc) {
  Fd file = open_for_reading(handle);
  if (!may_describe(file, binary)) return nullptr;
  auto debug = ElfFile::parse(std::make_shared<ByteSource>(std::move(file)));
  if (!debug || debug->section_of_type(SHT_SYMTAB) == nullptr) return nullptr;
  const std::string found = debug->build_id();
  const bool same_build = !build_id.empty() && !found.empty()
                              ? build_id == found
                              : crc && has_crc(*debug->source(), *crc);
  return same_build ? debug->source() : nullptr;
}

SharedSource unpack_mini_debug_info(ElfFile& binary) {
  const std::string_view packed =
      binary.bytes(binary.section_named(".gnu_debugdata"), max_packed_debug_bytes);
  lzma_stream stream = LZMA_STREAM_INIT;
  if (packed.empty() || lzma_stream_decoder(&stream, max_decoder_bytes, 0) != LZMA_OK) {
    return nullptr;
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
  if (result != LZMA_STREAM_END) return nullptr;
  image.resize(stream.total_out);
  return std::make_shared<ByteSource>(memory_file(image));
}

}  // namespace

std::string path_by_build_id(const std::string& id) {
  return fmt::format("/usr/lib/debug/.build-id/{}/{}.debug", id.substr(0, 2), id.substr(2));
}

SharedSource find_debug_file(ElfFile& binary, const std::string& path,
                             const std::vector<PathOpener>& roots, bool with_lines) {
  const bool has_symbols = binary.section_of_type(SHT_SYMTAB) != nullptr;
  if (has_symbols && (!with_lines || binary.has_dwarf())) return nullptr;
  const std::string id = binary.build_id();
  const auto search = [&](const std::string& candidate, std::optional<uint32_t> crc) {
    for (const PathOpener& open_path : roots) {
      if (auto debug = open_debug_file(open_path(candidate), binary, id, crc)) return debug;
    }
    return SharedSource();
  };
  if (!id.empty()) {
    if (auto debug = search(path_by_build_id(id), std::nullopt)) return debug;
  }
  if (const auto link = binary.debug_link()) {
    const std::string folder = path.substr(0, path.rfind('/') + 1);
    for (const std::string& place : {folder, folder + ".debug/", "/usr/lib/debug" + folder}) {
      if (auto debug = search(place + link->name, link->crc)) return debug;
    }
  }
  return has_symbols ? nullptr : unpack_mini_debug_info(binary);
}

}  // namespace corebusy
