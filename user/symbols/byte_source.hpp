#pragma once

#include <sys/stat.h>

#include <cstdint>
#include <memory>
#include <string>

#include "base/fd.hpp"

namespace corebusy {

uint64_t unix_ns(const statx_timestamp& time);

// Tells one content of a file from another. The change time is no use: unlinking moves it.
struct FileVersion {
  uint64_t device = 0;
  uint64_t inode = 0;
  uint64_t size = 0;
  uint64_t modified_unix_ns = 0;

  static FileVersion of(const Fd& file);
  bool operator==(const FileVersion&) const = default;
};

// The bytes of a file. It is never mapped, because whoever owns it could truncate it and so send
// us SIGBUS.
class ByteSource {
 public:
  explicit ByteSource(Fd file) : file_(std::move(file)), version_(FileVersion::of(file_)) {}

  // Fewer than `size` bytes at the end, or after an error. The caller bounds `size`.
  [[nodiscard]] std::string read(uint64_t offset, size_t size) const;
  // Copies a range to an offset of another file. False if some of it is missing.
  [[nodiscard]] bool copy(uint64_t offset, uint64_t size, const Fd& target,
                          uint64_t target_offset) const;
  // True if the file was written to after it was opened.
  [[nodiscard]] bool changed() const { return FileVersion::of(file_) != version_; }

  [[nodiscard]] uint64_t size() const { return version_.size; }
  // The memory that the file takes if it is a memfd, and else 0.
  [[nodiscard]] size_t memory_bytes() const;
  [[nodiscard]] const Fd& file() const { return file_; }
  [[nodiscard]] const FileVersion& version() const { return version_; }

 private:
  Fd file_;
  FileVersion version_;
};

using SharedSource = std::shared_ptr<const ByteSource>;

// A new file in memory, on no mount. Holes in it cost nothing.
Fd memory_file(std::string_view content = {});

}  // namespace corebusy
