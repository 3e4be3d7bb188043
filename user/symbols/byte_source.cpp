#include "symbols/byte_source.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/sysmacros.h>

#include <algorithm>

#include "base/clock.hpp"
#include "symbols/untrusted_file.hpp"

namespace corebusy {
namespace {

bool write_at(const Fd& file, uint64_t offset, std::string_view bytes) {
  return pwrite(file.get(), bytes.data(), bytes.size(), static_cast<off_t>(offset)) ==
         std::ssize(bytes);
}

}  // namespace

uint64_t unix_ns(const statx_timestamp& time) { return time.tv_sec * second_ns + time.tv_nsec; }

FileVersion FileVersion::of(const Fd& file) {
  const auto status = status_of(file);
  if (!status) return {};
  return {.device = makedev(status->stx_dev_major, status->stx_dev_minor),
          .inode = status->stx_ino,
          .size = status->stx_size,
          .modified_unix_ns = unix_ns(status->stx_mtime)};
}

std::string ByteSource::read(uint64_t offset, size_t size) const {
  if (offset >= this->size()) return {};
  std::string bytes(std::min<uint64_t>(size, this->size() - offset), '\0');
  const ssize_t got = pread(file_.get(), bytes.data(), bytes.size(), static_cast<off_t>(offset));
  bytes.resize(std::max<ssize_t>(got, 0));
  return bytes;
}

bool ByteSource::copy(uint64_t offset, uint64_t size, const Fd& target,
                      uint64_t target_offset) const {
  constexpr uint64_t block_bytes = uint64_t{64} << 10;
  for (uint64_t done = 0; done < size;) {
    const std::string block = read(offset + done, std::min(block_bytes, size - done));
    if (block.empty() || !write_at(target, target_offset + done, block)) return false;
    done += block.size();
  }
  return true;
}

size_t ByteSource::memory_bytes() const {
  // Only files in memory can have seals.
  const auto status = fcntl(file_.get(), F_GET_SEALS) >= 0 ? status_of(file_) : std::nullopt;
  return status && status->stx_nlink == 0 ? status->stx_blocks * 512 : 0;
}

Fd memory_file(std::string_view content) {
  Fd file(memfd_create("corebusy", MFD_CLOEXEC));
  if (!write_at(file, 0, content)) return {};
  return file;
}

}  // namespace corebusy
