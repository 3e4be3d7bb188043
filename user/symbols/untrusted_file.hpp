#pragma once

#include <sys/stat.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/fd.hpp"

// Opens paths that other users control. A "handle" is an O_PATH descriptor: taking one neither
// blocks on a FIFO nor wakes a device. Any file system but our root's may stall, so paths that
// can lead to one are opened in the FileHelper alone.
namespace corebusy {

// Follows every link, so only for paths that the kernel controls, such as /proc/PID/root.
Fd open_handle(const std::string& path);

// Neither ".." nor a symlink leads out of `root`.
Fd open_handle_in_root(const Fd& root, const std::string& path);

// Never enters another mount than that of our root, and leaves EXDEV in errno if the path does.
Fd open_handle_on_root_mount(const std::string& path);

// An entry of `directory`. If it is a symlink, the handle is of the link itself.
Fd open_handle_of_entry(const Fd& directory, const std::string& name);

// None unless the handle is of a regular file on a file system that stores data.
Fd open_for_reading(const Fd& handle);

// Never waits for the server of a network file system.
std::optional<struct statx> status_of(const Fd& file);

// The file system's magic number; 0 if unknown.
uint32_t file_system_of(const Fd& file);

std::string path_of(const Fd& file);
std::string_view without_deleted_mark(std::string_view path);

}  // namespace corebusy
