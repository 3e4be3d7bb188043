#include "symbols/mapped_file.hpp"

#include <fmt/format.h>
#include <linux/fs.h>
#include <linux/magic.h>
#include <sys/ioctl.h>
#include <sys/sysmacros.h>

#include "base/clock.hpp"
#include "symbols/byte_source.hpp"
#include "symbols/procfs.hpp"
#include "symbols/untrusted_file.hpp"

namespace corebusy {
namespace {

enum class Route { ProcessLink, Path };

bool is_announced_inode(const Fd& handle, const CodeMapping& mapping, Route route) {
  const auto status = status_of(handle);
  if (!status) return false;
  const bool same_inode = status->stx_ino == mapping.inode;
  if (same_inode && status->stx_dev_major == mapping.device_major &&
      status->stx_dev_minor == mapping.device_minor) {
    return true;
  }
  // btrfs and overlayfs report a device per subvolume or layer, which is not the announced one.
  const uint32_t file_system = file_system_of(handle);
  if (file_system == BTRFS_SUPER_MAGIC) return same_inode;
  if (file_system != OVERLAYFS_SUPER_MAGIC) return false;
  // Overlayfs may put the layer in the high bits, and keeps the old number after a copy-up.
  return static_cast<uint32_t>(status->stx_ino) == static_cast<uint32_t>(mapping.inode) ||
         (route == Route::ProcessLink &&
          without_deleted_mark(path_of(handle)) == without_deleted_mark(mapping.path));
}

// A rebuilt program often gets the inode number of the one that it replaces.
bool is_announced_generation(const Fd& file, const CodeMapping& mapping) {
  if (mapping.inode_generation == 0) return true;
  const uint32_t file_system = file_system_of(file);
  if (file_system != EXT4_SUPER_MAGIC && file_system != XFS_SUPER_MAGIC &&
      file_system != BTRFS_SUPER_MAGIC) {
    return true;
  }
  long generation = 0;
  return ioctl(file.get(), FS_IOC_GETVERSION, &generation) != 0 ||
         static_cast<uint32_t>(generation) == static_cast<uint32_t>(mapping.inode_generation);
}

Fd open_if_announced(const Fd& handle, const CodeMapping& mapping, Route route) {
  if (!is_announced_inode(handle, mapping, route)) return {};
  Fd file = open_for_reading(handle);
  if (!file || !is_announced_generation(file, mapping)) return {};
  return file;
}

Fd open_through_process(uint32_t pid, const CodeMapping& mapping) {
  const auto through_link = [&](const std::string& link) {
    const Fd handle = open_handle(process_folders().path(pid, link));
    return open_if_announced(handle, mapping, Route::ProcessLink);
  };
  Fd file = through_link(
      fmt::format("map_files/{:x}-{:x}", mapping.start, mapping.start + mapping.length));
  // Unlike map_files, this link needs no CAP_SYS_ADMIN.
  if (!file) file = through_link("exe");
  return file;
}

// Any file can have the name of a memfd, but not its device.
bool is_memfd(const CodeMapping& mapping) {
  if (!mapping.path.starts_with("/memfd:")) return false;
  static const uint64_t device = FileVersion::of(memory_file()).device;
  return device == makedev(mapping.device_major, mapping.device_minor);
}

}  // namespace

Fd open_mapped_file_to_hold(uint32_t pid, const CodeMapping& mapping) {
  if (is_memfd(mapping)) return open_through_process(pid, mapping);
  Fd file = open_if_announced(open_handle_on_root_mount(mapping.path), mapping, Route::Path);
  // A process in a chroot has its debug files there, and only the FileHelper searches other roots.
  if (!file || link_target(process_folders().path(pid, "root")).size() > 1) return {};
  return file;
}

Fd open_mapped_file(uint32_t pid, const CodeMapping& mapping, uint64_t mapped_unix_ns) {
  const auto below = [&](const Fd& root) {
    return open_if_announced(open_handle_in_root(root, mapping.path), mapping, Route::Path);
  };
  Fd file = open_through_process(pid, mapping);
  if (file) return file;
  file = below(open_process_root(pid));
  if (!file) file = below(open_handle("/"));
  // A time in the future comes from another machine's clock, and tells nothing.
  const uint64_t written_ns = FileVersion::of(file).modified_unix_ns;
  if (written_ns > mapped_unix_ns && written_ns <= clock_ns(CLOCK_REALTIME)) return {};
  return file;
}

}  // namespace corebusy
