#include "recording/reader.hpp"

#include <fmt/format.h>
#include <zstd.h>
#include <zstd_errors.h>

#include <cstring>
#include <memory>

#include "base/error.hpp"
#include "recording/codec.hpp"
#include "recording/layout.hpp"

namespace corebusy {

RecordingReader::RecordingReader(std::istream& input, std::string name)
    : input_(input), name_(std::move(name)), can_seek_(input.tellg() == 0) {
  std::string magic(recording_magic.size(), '\0');
  if (!read(magic.data(), magic.size()) || magic != recording_magic) {
    throw Error(fmt::format(
        "{} is not a corebusy recording; {}", name_,
        magic == "PERFILE2" ? "open it with `perf report`" : "make one with `corebusy record`"));
  }
  CheckedNumber version;
  if (!read(&version, sizeof(version)) || !version.is_intact() || version.value == 0) {
    throw Error(fmt::format("{} is damaged in its header; copy it again, or record anew", name_));
  }
  if (version.value > recording_version) {
    throw Error(fmt::format(
        "{} has format version {}, newer than this corebusy reads ({}); upgrade corebusy", name_,
        version.value, recording_version));
  }
  version_ = version.value;
  std::optional<Entry> first = next_entry();
  if (!first || !first->run)
    throw Error(fmt::format("{} ends before its first frame; record anew", name_));
  run_ = std::move(*first->run);
}

bool RecordingReader::read(void* into, size_t size) {
  input_.read(static_cast<char*>(into), static_cast<std::streamsize>(size));
  if (input_.bad()) throw system_error("cannot read " + name_);
  offset_ += input_.gcount();
  return input_.good();
}

std::string RecordingReader::unpack(std::string_view packed) {
  constexpr size_t best_compression = 2000;  // far beyond real data, and it bounds the work
  constexpr char has_checksum = 4;           // in the frame's header descriptor
  const auto size = ZSTD_getFrameContentSize(packed.data(), packed.size());
  if (size > most_frame_bytes || size > packed.size() * best_compression ||
      (packed[4] & has_checksum) == 0) {
    throw Error("a frame's header is wrong");
  }
  std::string bytes(size, '\0');
  const size_t unpacked = ZSTD_decompress(bytes.data(), bytes.size(), packed.data(), packed.size());
  if (ZSTD_getErrorCode(unpacked) == ZSTD_error_memory_allocation) throw std::bad_alloc();
  if (unpacked != size) throw Error("a frame fails its checksum");
  return bytes;
}

std::optional<Entry> RecordingReader::next_entry() {
  const uint64_t start = offset_;
  const auto damaged = [&](std::string_view cause) {
    return Error(fmt::format(
        "{0} is damaged at byte {1}: {2}; `head -c {1} {0} > NEW` saves what comes before", name_,
        start, cause));
  };
  CheckedNumber size;
  if (!read(&size, sizeof(size))) return std::nullopt;
  if (is_complete_) throw damaged("data follows its end");
  if (!size.is_intact() || size.value < 8 || size.value > ZSTD_compressBound(most_frame_bytes)) {
    throw damaged("a frame's length is wrong");
  }
  // Left uninitialised, so that a length beyond the end of the file costs no memory.
  const auto packed = std::make_unique_for_overwrite<char[]>(size.value);
  if (!read(packed.get(), size.value)) return std::nullopt;
  try {
    return decode_entry(unpack({packed.get(), size.value}), version_);
  } catch (const Error& cause) {
    throw damaged(cause.what());
  }
}

std::optional<Window> RecordingReader::next() {
  while (std::optional<Entry> entry = next_entry()) {
    if (entry->window) return std::move(entry->window);
    is_complete_ = entry->is_end;
  }
  return std::nullopt;
}

void RecordingReader::seek(uint64_t offset) {
  input_.clear();
  input_.seekg(static_cast<std::streamoff>(offset_ = offset));
}

// A frame starts with a checked length and Zstandard's magic number.
std::optional<uint64_t> RecordingReader::find_frame(uint64_t from, uint64_t before) {
  constexpr std::string_view zstd_magic = "\x28\xb5\x2f\xfd";
  constexpr size_t step = 16 << 10;
  for (std::string bytes; from < before; from += step) {
    seek(from);
    bytes.resize(step + sizeof(CheckedNumber) + zstd_magic.size());
    read(bytes.data(), bytes.size());
    bytes.resize(offset_ - from);
    for (size_t at = sizeof(CheckedNumber); (at = bytes.find(zstd_magic, at)) != std::string::npos;
         at++) {
      CheckedNumber size;
      std::memcpy(&size, &bytes[at - sizeof(size)], sizeof(size));
      if (size.is_intact()) return from + at - sizeof(size);
    }
  }
  return std::nullopt;
}

// Nothing unless a sound window is there, and another frame follows: bytes within a frame, such as
// a name, can look like the start of one.
std::optional<Window> RecordingReader::window_at(uint64_t offset) {
  seek(offset);
  try {
    std::optional<Entry> entry = next_entry();
    if (entry && next_entry()) return std::move(entry->window);
  } catch (const Error&) {
    // next() reports the damage, if it gets that far.
  }
  return std::nullopt;
}

void RecordingReader::skip_while(const std::function<bool(const Window&)>& is_early) {
  constexpr uint64_t near_enough = 16 << 10;
  if (!can_seek_) return;
  uint64_t low = offset_;  // always the start of a frame
  input_.clear();
  uint64_t high = std::max<std::streamoff>(input_.seekg(0, std::ios::end).tellg(), 0);
  while (low + near_enough < high) {
    const uint64_t middle = low + (high - low) / 2;
    const std::optional<uint64_t> frame = find_frame(middle, high);
    const std::optional<Window> window = frame ? window_at(*frame) : std::nullopt;
    if (frame && window && is_early(*window)) {
      low = *frame;
    } else {
      high = middle;
    }
  }
  seek(low);
}

std::optional<Window> RecordingReader::last() {
  skip_while([](const Window&) { return true; });
  std::optional<Window> latest;
  while (std::optional<Window> window = next()) latest = std::move(window);
  return latest;
}

}  // namespace corebusy
