#include "symbols/file_cache.hpp"

#include <sys/sysmacros.h>

#include <algorithm>

#include "symbols/mapped_file.hpp"
#include "symbols/procfs.hpp"
#include "symbols/untrusted_file.hpp"

namespace corebusy {
namespace {

// Above the first, unmapped files lose their tables; above the second, mapped ones do too.
constexpr size_t usual_table_bytes = size_t{8} << 20;
constexpr size_t max_table_bytes = size_t{128} << 20;
// An open file keeps its blocks allocated and its mount busy.
constexpr uint64_t max_idle_file_ns = 10'000'000'000;
constexpr uint64_t content_check_interval_ns = 10'000'000;

bool is_mapped(const std::shared_ptr<CodeFile>& file) { return file.use_count() > 1; }

// Hard links to one inode are shown under their own names.
bool may_be_same_file(const CodeFile& file, const CodeMapping& mapping) {
  const uint64_t known = file.announcement().inode_generation;
  const std::string_view path = without_deleted_mark(mapping.path);
  return !file.is_overwritten() && path.substr(path.rfind('/') + 1) == file.dso() &&
         (known == mapping.inode_generation || known == 0 || mapping.inode_generation == 0);
}

// Holding a file open keeps its inode number from being reused. But btrfs subvolumes share one
// announced device, so where stat reports another, only the generation tells inodes apart.
bool is_surely_same_file(const CodeFile& file, const CodeMapping& mapping) {
  return file.version().device == makedev(mapping.device_major, mapping.device_minor) ||
         (mapping.inode_generation != 0 &&
          mapping.inode_generation == file.announcement().inode_generation);
}

}  // namespace

std::shared_ptr<CodeFile> FileCache::find_open(const CodeMapping& mapping, uint64_t time_ns) {
  const auto [first, last] =
      files_.equal_range({mapping.device_major, mapping.device_minor, mapping.inode});
  for (auto entry = first; entry != last; ++entry) {
    CodeFile& file = *entry->second;
    if (!may_be_same_file(file, mapping) || !is_surely_same_file(file, mapping)) continue;
    // A rewrite that falls between two checks is caught before any name is handed out.
    file.use.mapped_since_check = true;
    if (time_ns - file.use.checked_ns >= content_check_interval_ns) {
      file.use.checked_ns = time_ns;
      file.check_content();
    }
    if (file.is_open()) return entry->second;
  }
  return nullptr;
}

std::shared_ptr<CodeFile> FileCache::acquire(uint32_t pid, const CodeMapping& mapping,
                                             uint64_t time_ns) {
  now_ns_ = std::max(now_ns_, time_ns);
  std::shared_ptr<CodeFile> file = find_open(mapping, time_ns);
  if (!file) {
    const Inode inode{mapping.device_major, mapping.device_minor, mapping.inode};
    Fd descriptor = open_mapped_file(pid, mapping);
    const FileVersion version = FileVersion::of(descriptor);
    const auto [first, last] = files_.equal_range(inode);
    const auto known = std::find_if(first, last, [&](const auto& entry) {
      return may_be_same_file(*entry.second, mapping) && entry.second->version() == version;
    });
    file = known != last ? known->second
                         : files_.emplace(inode, std::make_shared<CodeFile>(mapping))->second;
    file->use.checked_ns = time_ns;
    if (!file->is_open()) attach(*file, std::move(descriptor), pid);
  }
  file->use.last_ns = now_ns_;
  return file;
}

bool FileCache::attach(CodeFile& file, Fd descriptor, uint32_t pid) {
  if (!descriptor) return false;
  if (!file.attach(std::move(descriptor), directories_.share(open_process_root(pid)))) return false;
  if (++descriptors_ > max_descriptors_) enforce_budget(&file);
  return true;
}

CodePlace FileCache::locate(uint32_t pid, const Region& region, uint64_t file_offset) {
  CodeFile& file = *region.file;
  file.use.last_ns = now_ns_;
  if (!file.is_open() && !file.use.reopen_failed && file.announcement().inode != 0) {
    CodeMapping mapping = file.announcement();
    mapping.start = region.start;
    mapping.length = region.end - region.start;
    file.use.reopen_failed = !attach(file, open_mapped_file(pid, mapping), pid);
  }
  const size_t descriptors_before = file.descriptors();
  const size_t bytes_before = file.memory_bytes();
  CodePlace place = file.locate(pid, file_offset);
  descriptors_ += std::max(file.descriptors(), descriptors_before) - descriptors_before;
  memory_bytes_ += std::max(file.memory_bytes(), bytes_before) - bytes_before;
  if (descriptors_ > max_descriptors_ || memory_bytes_ > max_table_bytes) enforce_budget(&file);
  return place;
}

void FileCache::enforce_budget(const CodeFile* in_use) {
  std::vector<std::tuple<bool, uint64_t, CodeFile*>> victims;
  descriptors_ = memory_bytes_ = 0;
  for (const auto& [inode, file] : files_) {
    descriptors_ += file->descriptors();
    memory_bytes_ += file->memory_bytes();
    if (file->is_open() && file.get() != in_use) {
      victims.emplace_back(is_mapped(file), file->use.last_ns, file.get());
    }
  }
  std::ranges::sort(victims);
  // Leave some room, so that the next file does not cause another scan.
  const auto most_of = [](size_t limit) { return limit - limit / 8; };
  for (const auto& [mapped, last_ns, file] : victims) {
    const bool must_close = descriptors_ > most_of(max_descriptors_);
    if (!must_close && memory_bytes_ <= (mapped ? most_of(max_table_bytes) : usual_table_bytes)) {
      break;
    }
    descriptors_ -= file->descriptors();
    memory_bytes_ -= file->memory_bytes();
    file->drop_symbols();
    if (must_close) file->close();
    descriptors_ += file->descriptors();
  }
}

void FileCache::release_idle(uint64_t time_ns) {
  now_ns_ = std::max(now_ns_, time_ns);
  std::erase_if(files_, [&](const auto& entry) {
    CodeFile& file = *entry.second;
    file.use.reopen_failed = false;
    const bool idle = now_ns_ - file.use.last_ns > max_idle_file_ns;
    if (!is_mapped(entry.second)) return idle || !file.is_open() || file.is_deleted();
    // Unmapping is not announced. If it is still mapped, /proc can give it back.
    if (idle && file.is_deleted()) file.close();
    return false;
  });
  enforce_budget(nullptr);
}

}  // namespace corebusy
