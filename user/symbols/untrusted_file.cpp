#include "symbols/untrusted_file.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <linux/magic.h>
#include <linux/openat2.h>
#include <sys/syscall.h>
#include <sys/vfs.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "base/text.hpp"
#include "host/host.hpp"

namespace corebusy {
namespace {

// The "regular" files of these file systems can block, or lose data when read.
constexpr std::array<uint32_t, 5> kernel_file_systems = {PROC_SUPER_MAGIC, SYSFS_MAGIC,
                                                         DEBUGFS_MAGIC, TRACEFS_MAGIC, 0};

std::string descriptor_link(const Fd& file) { return fmt::format("/proc/self/fd/{}", file.get()); }

// Stricter than openat2: it follows no symlink at all.
Fd walk_without_links(const Fd& root, const std::string& path) {
  Fd handle = open_handle_of_entry(root, ".");
  for (const std::string_view name : split(path, "/")) {
    if (name == "..") return {};
    handle = open_handle_of_entry(handle, std::string(name));
  }
  return handle;
}

Fd open_handle_resolving(int directory, const std::string& path, uint64_t rules) {
  open_how how{.flags = O_PATH | O_CLOEXEC, .resolve = rules | RESOLVE_NO_MAGICLINKS};
  return Fd(static_cast<int>(syscall(SYS_openat2, directory, path.c_str(), &how, sizeof how)));
}

}  // namespace

Fd open_handle(const std::string& path) { return Fd(open(path.c_str(), O_PATH | O_CLOEXEC)); }

Fd open_handle_in_root(const Fd& root, const std::string& path) {
  if (!root) return {};
  Fd handle = open_handle_resolving(root.get(), path, RESOLVE_IN_ROOT);
  // Some seccomp profiles refuse openat2.
  if (!handle && (errno == ENOSYS || errno == EPERM)) return walk_without_links(root, path);
  return handle;
}

Fd open_handle_on_root_mount(const std::string& path) {
  return open_handle_resolving(AT_FDCWD, "/" + path, RESOLVE_NO_XDEV);
}

Fd open_handle_of_entry(const Fd& directory, const std::string& name) {
  return Fd(openat(directory.get(), name.c_str(), O_PATH | O_NOFOLLOW | O_CLOEXEC));
}

Fd open_for_reading(const Fd& handle) {
  const auto status = status_of(handle);
  if (!status || !S_ISREG(status->stx_mode)) return {};
  if (std::ranges::count(kernel_file_systems, file_system_of(handle)) != 0) return {};
  // With O_NONBLOCK, a lease on the file makes the call fail instead of wait.
  return Fd(open(descriptor_link(handle).c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
}

std::optional<struct statx> status_of(const Fd& file) {
  struct statx status {};
  if (!file || statx(file.get(), "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC,
                     STATX_BASIC_STATS | STATX_MNT_ID, &status) != 0) {
    return std::nullopt;
  }
  return status;
}

uint32_t file_system_of(const Fd& file) {
  struct statfs status {};
  return fstatfs(file.get(), &status) == 0 ? static_cast<uint32_t>(status.f_type) : 0;
}

std::string path_of(const Fd& file) { return link_target(descriptor_link(file)); }

std::string_view without_deleted_mark(std::string_view path) {
  constexpr std::string_view mark = " (deleted)";
  if (path.ends_with(mark)) path.remove_suffix(mark.size());
  return path;
}

}  // namespace corebusy
