#pragma once

#include <cstdint>
#include <string>

#include "base/fd.hpp"

namespace corebusy {

// Tells one content of a file from another. The change time is no use: unlinking moves it.
struct FileVersion {
  uint64_t device = 0;
  uint64_t inode = 0;
  uint64_t size = 0;
  int64_t modified_s = 0;
  uint32_t modified_ns = 0;

  static FileVersion of(const Fd& file);
  bool operator==(const FileVersion&) const = default;
};

// The bytes of a file or of an image in memory. A file is never mapped, because whoever owns it
// could truncate it and so send us SIGBUS.
class ByteSource {
 public:
  explicit ByteSource(Fd file) : file_(std::move(file)), version_(FileVersion::of(file_)) {}
  explicit ByteSource(std::string image) : image_(std::move(image)) {}

  // Fewer than `size` bytes at the end, or after an error. The caller bounds `size`.
  [[nodiscard]] std::string read(uint64_t offset, size_t size) const;
  // True if the file was written to after it was opened.
  [[nodiscard]] bool changed() const { return file_ && FileVersion::of(file_) != version_; }

  [[nodiscard]] uint64_t size() const { return file_ ? version_.size : image_.size(); }
  [[nodiscard]] size_t memory_bytes() const { return image_.size(); }
  [[nodiscard]] const Fd& file() const { return file_; }
  [[nodiscard]] const FileVersion& version() const { return version_; }

 private:
  Fd file_;
  FileVersion version_;
  std::string image_;
};

}  // namespace corebusy
