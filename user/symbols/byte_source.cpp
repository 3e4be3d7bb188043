#include "symbols/byte_source.hpp"

#include <sys/sysmacros.h>

#include <algorithm>

#include "symbols/untrusted_file.hpp"

namespace corebusy {

FileVersion FileVersion::of(const Fd& file) {
  const auto status = status_of(file);
  if (!status) return {};
  return {.device = makedev(status->stx_dev_major, status->stx_dev_minor),
          .inode = status->stx_ino,
          .size = status->stx_size,
          .modified_s = status->stx_mtime.tv_sec,
          .modified_ns = status->stx_mtime.tv_nsec};
}

std::string ByteSource::read(uint64_t offset, size_t size) const {
  if (offset >= this->size()) return {};
  if (!file_) return image_.substr(offset, size);
  std::string bytes(std::min<uint64_t>(size, this->size() - offset), '\0');
  const ssize_t got = pread(file_.get(), bytes.data(), bytes.size(), static_cast<off_t>(offset));
  bytes.resize(std::max<ssize_t>(got, 0));
  return bytes;
}

}  // namespace corebusy
