#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace corebusy {

// The whole of a file that the kernel provides. Not for paths that other users control.
std::optional<std::string> read_file(const std::string& path);

// The names in a directory, sorted; none if it cannot be read.
std::vector<std::string> list_directory(const std::string& path);

struct CachedStatus {
  mode_t mode = 0;
  uint64_t size = 0;
  bool is_on_local_disk = false;
};
// What the kernel knows of an open file without asking its file system, which may be stalled.
CachedStatus cached_status(int fd);

// These can block for ever, so call them only from Sink or a Worker's job. Both throw an Error that
// names `destination`. write_some() returns 0 if it was interrupted.
size_t write_some(int fd, std::string_view bytes, std::string_view destination);
void write_all(int fd, std::string_view bytes, std::string_view destination);

}  // namespace corebusy
