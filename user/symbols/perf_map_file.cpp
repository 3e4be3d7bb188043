#include "symbols/perf_map_file.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <linux/magic.h>
#include <sched.h>
#include <sys/mount.h>

#include <mutex>

#include "base/clock.hpp"
#include "symbols/procfs.hpp"
#include "symbols/records.hpp"
#include "symbols/untrusted_file.hpp"

namespace corebusy {
namespace {

constexpr uint64_t max_perf_map_file_bytes = uint64_t{256} << 20;
constexpr size_t max_held_folders = 256;
// File times come from a clock that lags by up to a tick.
constexpr uint64_t file_time_lag_ns = 20'000'000;

// Where a process's /tmp is.
struct MapFolder {
  FileVersion identity;
  std::string root_path;  // by which we can reach it
  Fd clone;               // failing that, a mount of our own
};

struct MapQuestion {
  MapAuthor author;
  MapPosition position;
};

struct MapAnswer {
  MapPosition position;
  bool starts_anew;
};

class MapFolders {
 public:
  using Shared = std::shared_ptr<const MapFolder>;

  // The former entry is returned, as closing it may take long and must not hold the lock.
  Shared exchange(uint64_t key, Shared folder) {
    const std::lock_guard lock(mutex_);
    auto former = folders_.extract(key);
    if (folder) folders_.emplace(key, std::move(folder));
    return former ? former.mapped() : nullptr;
  }
  Shared find(uint64_t key) {
    const std::lock_guard lock(mutex_);
    const auto found = folders_.find(key);
    return found == folders_.end() ? nullptr : found->second;
  }
  bool can_hold_another() {
    const std::lock_guard lock(mutex_);
    size_t held = 0;
    for (const auto& [key, folder] : folders_) held += folder->clone ? 1 : 0;
    return held < max_held_folders;
  }

 private:
  std::mutex mutex_;
  std::map<uint64_t, Shared> folders_;
};

MapFolders& map_folders() {
  static MapFolders folders;
  return folders;
}

Fd open_tmp(const Fd& root) { return open_handle_in_root(root, "/tmp"); }

Fd open_tmp_if_same(const MapFolder& folder) {
  Fd tmp = open_tmp(open_handle_in_root(open_handle("/"), folder.root_path));
  const FileVersion found = FileVersion::of(tmp);
  if (found.device != folder.identity.device || found.inode != folder.identity.inode) return {};
  return tmp;
}

// A container's /tmp vanishes with its last process, just after a map may have been written. A
// clone of the mount outlives that, and unlike a descriptor makes no umount fail. It would keep a
// disk in use, though, so only file systems without one of their own are cloned.
Fd clone_tmp(uint32_t pid, const Fd& tmp) {
  const uint32_t type = file_system_of(tmp);
  const bool has_no_own_disk =
      type == TMPFS_MAGIC || type == OVERLAYFS_SUPER_MAGIC ||
      FileVersion::of(tmp).device == FileVersion::of(open_handle("/")).device;
  if (!has_no_own_disk || !map_folders().can_hold_another()) return {};
  const Fd mounts(open(process_folders().path(pid, "ns/mnt").c_str(), O_RDONLY | O_CLOEXEC));
  // Only this thread enters the namespace, and it ends with the job.
  if (unshare(CLONE_FS) != 0 || setns(mounts.get(), CLONE_NEWNS) != 0) return {};
  return Fd(open_tree(tmp.get(), "", AT_EMPTY_PATH | OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC));
}

Parcel remember_folder_job(std::string_view question) {
  const auto author = record_in<MapAuthor>(question);
  const Fd root = open_process_root(author.pid);
  const Fd tmp = open_tmp(root);
  if (!tmp) return {};
  MapFolder folder{FileVersion::of(tmp), path_of(root)};
  if (!open_tmp_if_same(folder)) folder.clone = clone_tmp(author.pid, tmp);
  map_folders().exchange(author.key, std::make_shared<MapFolder>(std::move(folder)));
  return {};
}

Parcel forget_folder_job(std::string_view question) {
  map_folders().exchange(record_in<MapAuthor>(question).key, nullptr);
  return {};
}

Fd open_map_handle(const MapAuthor& author) {
  const std::string name = fmt::format("perf-{}.map", author.namespace_pid);
  if (const Fd tmp = open_tmp(open_process_root(author.pid)))
    return open_handle_of_entry(tmp, name);
  const MapFolders::Shared folder = map_folders().find(author.key);
  if (!folder) return {};
  return folder->clone ? open_handle_of_entry(folder->clone, name)
                       : open_handle_of_entry(open_tmp_if_same(*folder), name);
}

bool is_trusted_owner(const MapAuthor& author, uint32_t user) {
  // Tools that make a JVM write its map hand it to root, because perf asks for that.
  if (user == author.file_owner || user == 0) return true;
  // A server may drop its privileges after it has first generated code.
  const auto now = process_folders().status(author.pid);
  return now && user == now->file_owner;
}

// Never the map of an earlier or a later holder of the PID.
Fd open_map(const MapAuthor& author) {
  const Fd handle = open_map_handle(author);
  const auto file = status_of(handle);
  if (!file || file->stx_nlink != 1 || !is_trusted_owner(author, file->stx_uid)) return {};
  const uint64_t start_unix_ns =
      clock_ns(CLOCK_REALTIME) - (clock_ns(CLOCK_BOOTTIME) - author.start_ns);
  const auto holder = process_folders().origin(author.pid);
  if (unix_ns(file->stx_mtime) + file_time_lag_ns < start_unix_ns ||
      (holder && holder->start_ns != author.start_ns)) {
    return {};
  }
  return open_for_reading(handle);
}

MapPosition position_at(const ByteSource& file, uint64_t end) {
  MapPosition position{file.version()};
  const size_t size = std::min<uint64_t>(end, position.last_bytes.size());
  std::ranges::copy(file.read(end - size, size), position.last_bytes.begin());
  return position;
}

Parcel read_map_job(std::string_view question) {
  const auto [author, read] = record_in<MapQuestion>(question);
  const ByteSource file(open_map(author));
  if (!file.file() || file.size() > max_perf_map_file_bytes || file.version() == read.version) {
    return {};
  }
  // Some runtimes write the whole map anew instead of appending to it.
  const bool starts_anew = file.version().inode != read.version.inode ||
                           file.size() <= read.version.size ||
                           position_at(file, read.version.size).last_bytes != read.last_bytes;
  const uint64_t offset = starts_anew ? 0 : read.version.size;
  Parcel answer{bytes_of(MapAnswer{position_at(file, file.size()), starts_anew})};
  if (!file.copy(offset, file.size() - offset, answer.files.emplace_back(memory_file()), 0))
    return {};
  return answer;
}

}  // namespace

// The file system of a /tmp is not known beforehand, so they all count as device 0.
FileHelper::Ticket remember_map_folder(FileHelper& helper, const MapAuthor& author) {
  return helper.ask(remember_folder_job, bytes_of(author), 0);
}

void forget_map_folder(FileHelper& helper, const MapAuthor& author) {
  constexpr uint64_t device_that_never_stalls = ~uint64_t{0};
  helper.ask(forget_folder_job, bytes_of(author), device_that_never_stalls);
}

FileHelper::Ticket order_map_update(FileHelper& helper, const MapAuthor& author,
                                    const MapPosition& position) {
  return helper.ask(read_map_job, bytes_of(MapQuestion{author, position}), 0);
}

MapUpdate unpack_map_update(Parcel answer) {
  if (answer.files.empty()) return {};
  const auto [position, starts_anew] = record_in<MapAnswer>(answer.bytes);
  return {position, starts_anew, std::move(answer.files[0])};
}

}  // namespace corebusy
