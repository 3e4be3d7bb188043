#include "base/io.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>

#include "base/error.hpp"
#include "base/fd.hpp"
#include "base/owned.hpp"

namespace corebusy {

std::optional<std::string> read_file(const std::string& path) {
  const Fd file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) return std::nullopt;
  std::string content;
  std::array<char, 16384> block;
  for (;;) {
    const ssize_t size = read(file.get(), block.data(), block.size());
    if (size < 0) return std::nullopt;
    if (size == 0) return content;
    content.append(block.data(), size);
  }
}

std::vector<std::string> list_directory(const std::string& path) {
  std::vector<std::string> names;
  const Owned<DIR, closedir> directory(opendir(path.c_str()));
  if (!directory) return names;
  while (const dirent* entry = readdir(directory.get())) {
    const std::string_view name = entry->d_name;
    if (name != "." && name != "..") names.emplace_back(name);
  }
  std::ranges::sort(names);
  return names;
}

CachedStatus cached_status(int fd) {
  struct statx status {};
  statx(fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_TYPE | STATX_SIZE, &status);
  return {status.stx_mode, status.stx_size, status.stx_dev_major != 0};
}

size_t write_some(int fd, std::string_view bytes, std::string_view destination) {
  const ssize_t written = write(fd, bytes.data(), bytes.size());
  if (written >= 0) return written;
  const int code = errno;
  if (code == EAGAIN) {  // An inherited descriptor may be non-blocking.
    pollfd writable{.fd = fd, .events = POLLOUT};
    poll(&writable, 1, -1);
  } else if (code != EINTR) {
    throw system_error("cannot write to " + std::string(destination), code);
  }
  return 0;
}

void write_all(int fd, std::string_view bytes, std::string_view destination) {
  while (!bytes.empty()) bytes.remove_prefix(write_some(fd, bytes, destination));
}

}  // namespace corebusy
