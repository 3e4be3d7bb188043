#include "symbols/file_cache.hpp"

#include <sys/sysmacros.h>

#include <algorithm>
#include <tuple>

#include "symbols/mapped_file.hpp"
#include "symbols/procfs.hpp"
#include "symbols/untrusted_file.hpp"

namespace corebusy {
namespace {

// Above usual_table_bytes, unmapped files lose their symbol tables. Above max_table_bytes, mapped
// ones do too.
constexpr size_t usual_table_bytes = size_t{8} << 20;
constexpr size_t max_table_bytes = size_t{128} << 20;
// Above max_prefetched_bytes, files are copied only once a sample needs them.
constexpr size_t max_prefetched_bytes = size_t{64} << 20;
constexpr size_t max_copy_bytes = size_t{256} << 20;
constexpr size_t max_prefetches_per_device = 32;
constexpr size_t max_reopen_failures = 16;
// An open file keeps its blocks allocated, and a copy its memory.
constexpr uint64_t max_idle_file_ns = 10'000'000'000;
constexpr uint64_t content_check_interval_ns = 10'000'000;

bool is_mapped(const std::shared_ptr<CodeFile>& file) { return file.use_count() > 1; }

// Hard links to one inode are shown under their own names.
bool may_be_same_file(const CodeFile& file, const CodeMapping& mapping) {
  const uint64_t known = file.announcement().inode_generation;
  const std::string_view path = without_deleted_mark(mapping.path);
  return !file.is_overwritten() && file.announcement().device_major == mapping.device_major &&
         file.announcement().device_minor == mapping.device_minor &&
         (path == file.announcement().path || path.substr(path.rfind('/') + 1) == file.dso()) &&
         (known == mapping.inode_generation || known == 0 || mapping.inode_generation == 0);
}

// All btrfs subvolumes are announced with one device number, whose major is 0, and their inode
// numbers can clash. So where stat reports another device, only the generation tells inodes apart,
// or else the mount namespace and the path.
bool is_surely_same_file(const CodeFile& file, const CodeMapping& mapping) {
  const CodeMapping& known = file.announcement();
  if (file.version().device == makedev(mapping.device_major, mapping.device_minor) ||
      (mapping.inode_generation != 0 && mapping.inode_generation == known.inode_generation)) {
    return true;
  }
  return file.is_foreign() &&
         (mapping.device_major != 0 ||
          (mapping.mount_namespace == known.mount_namespace && mapping.path == known.path));
}

CodeMapping mapping_of_region(const CodeFile& file, const Region& region) {
  CodeMapping mapping = file.announcement();
  mapping.start = region.start;
  mapping.length = region.end - region.start;
  return mapping;
}

bool needs_copying(const CodeFile& file) {
  return file.is_foreign() && !file.is_overwritten() &&
         (!file.is_open() || file.use.mapped_since_check);
}

bool may_try(const CodeFile& file, uint32_t pid) {
  const std::vector<uint32_t>& failed = file.use.failed_pids;
  return failed.size() < max_reopen_failures && std::ranges::count(failed, pid) == 0;
}

}  // namespace

FileCache::SharedFile FileCache::find_known(const CodeMapping& mapping, uint64_t time_ns) {
  const auto [first, last] = files_.equal_range(mapping.inode);
  for (auto entry = first; entry != last; ++entry) {
    CodeFile& file = *entry->second;
    if (!may_be_same_file(file, mapping) || !is_surely_same_file(file, mapping)) continue;
    // A rewrite that falls between two checks is caught before any name is handed out.
    file.use.mapped_since_check = true;
    if (!file.is_foreign() && time_ns - file.use.checked_ns >= content_check_interval_ns) {
      file.use.checked_ns = time_ns;
      file.check_content();
    }
    if (file.is_open() || file.is_foreign()) return entry->second;
  }
  return nullptr;
}

FileCache::SharedFile FileCache::add(const CodeMapping& mapping) {
  return files_.emplace(mapping.inode, std::make_shared<CodeFile>(mapping))->second;
}

std::shared_ptr<CodeFile> FileCache::acquire(uint32_t pid, const CodeMapping& mapping,
                                             uint64_t time_ns) {
  now_ns_ = std::max(now_ns_, time_ns);
  SharedFile file = find_known(mapping, time_ns);
  if (!file) {
    Fd descriptor = open_mapped_file_to_hold(pid, mapping);
    const FileVersion version = FileVersion::of(descriptor);
    const auto [first, last] = files_.equal_range(mapping.inode);
    const auto known = std::find_if(first, last, [&](const auto& entry) {
      return descriptor && may_be_same_file(*entry.second, mapping) &&
             entry.second->version() == version;
    });
    file = known != last ? known->second : add(mapping);
    file->use.checked_ns = time_ns;
    if (!file->is_open() && !file->is_foreign()) {
      if (!file->hold(std::move(descriptor))) file->make_foreign();
      note_growth(*file, file->descriptors(), 0, 0);
    }
  }
  file->use.last_ns = now_ns_;
  return file;
}

void FileCache::order(uint32_t pid, const Region& region, const SharedFile& file,
                      uint64_t max_bytes) {
  // Of a mapping that was found in /proc, the time is not known.
  const uint64_t mapped_ns = region.since_ns != 0 ? region.since_ns : file->use.checked_ns;
  file->use.ordered_ns = kernel_clock_ns();
  file->use.mapped_since_check = false;
  file->use.order = order_copy(helper_, mapping_of_region(*file, region),
                               {.pid = pid,
                                .mapped_unix_ns = mapped_ns + kernel_to_unix_ns(),
                                .known = file->is_open() ? file->version() : FileVersion(),
                                .max_bytes = max_bytes,
                                .with_lines = with_lines});
  ordered_.push_back(file);
}

void FileCache::take_copy(CodeFile& file) {
  FileCopy copy = unpack_copy(std::move(std::exchange(file.use.order, nullptr)->answer));
  using Outcome = FileCopy::Outcome;
  if (copy.outcome == Outcome::Missing) return;
  CodeFile* latest = &file;
  if (file.version() != FileVersion() && file.version() != copy.version) {
    file.successor = add(file.announcement());
    file.succeeded_ns = copy.changed_unix_ns - kernel_to_unix_ns();
    latest = file.successor.get();
    latest->make_foreign();
    latest->use.last_ns = now_ns_;
  }
  latest->use.checked_ns = file.use.ordered_ns;
  latest->use.is_too_large_to_prefetch |= copy.outcome == Outcome::TooLarge;
  if (copy.outcome != Outcome::Copied) return;
  latest->adopt(std::move(copy));
  note_growth(*latest, latest->descriptors(), 0, latest->copy_bytes());
}

void FileCache::take_copies() {
  helper_.receive();
  std::erase_if(ordered_, [&](const SharedFile& file) {
    if (file->use.order && file->use.order->is_done) take_copy(*file);
    return !file->use.order;
  });
}

void FileCache::prefetch(uint32_t pid, const Region& region) {
  if (!region.file || !region.file->is_foreign()) return;
  take_copies();
  CodeFile& file = *region.file;
  file.use.last_ns = now_ns_;
  const CodeMapping& known = file.announcement();
  if (!needs_copying(file) || file.use.order || file.use.is_too_large_to_prefetch ||
      (file.is_open() ? kernel_clock_ns() - file.use.ordered_ns < content_check_interval_ns
                      : copy_bytes_ > max_prefetched_bytes) ||
      helper_.pending_on(makedev(known.device_major, known.device_minor)) >=
          max_prefetches_per_device) {
    return;
  }
  order(pid, region, region.file, max_prefetched_bytes / 2);
}

void FileCache::reopen(uint32_t pid, const Region& region, const SharedFile& file) {
  if (!file->is_open() && !file->is_foreign() && !file->is_overwritten() &&
      file->announcement().inode != 0) {
    if (!file->hold(open_mapped_file_to_hold(pid, mapping_of_region(*file, region)))) {
      file->make_foreign();
    }
    note_growth(*file, file->descriptors(), 0, 0);
  }
  const auto settle = [&] {
    if (file->use.order && helper_.wait_for(*file->use.order)) take_copy(*file);
    return !file->use.order;
  };
  if (!settle() || !needs_copying(*file) || !may_try(*file, pid)) return;
  order(pid, region, file, max_copy_bytes);
  if (settle() && !file->is_open()) file->use.failed_pids.push_back(pid);
}

CodeFile* FileCache::open(uint32_t pid, const Region& region, uint64_t time_ns) {
  SharedFile file = region.file;
  for (bool was_foreign = file->is_foreign();; was_foreign = true) {
    file->use.last_ns = now_ns_;
    reopen(pid, region, file);
    if (file->successor && time_ns >= file->succeeded_ns) {
      file = file->successor;
      continue;
    }
    // The file may have been overwritten more than once, so the content of a mapping made after the
    // last check is unknown.
    if (file->successor && region.since_ns > file->use.checked_ns) return nullptr;
    const size_t descriptors = file->descriptors();
    const size_t table_bytes = file->table_bytes();
    const size_t copy_bytes = file->copy_bytes();
    if (file->symbols(with_lines) != nullptr) {
      note_growth(*file, file->descriptors() - descriptors, file->table_bytes() - table_bytes,
                  file->copy_bytes() - copy_bytes);
      return file.get();
    }
    if (was_foreign || !file->is_foreign()) return nullptr;
  }
}

void FileCache::note_growth(const CodeFile& file, size_t descriptors, size_t table_bytes,
                            size_t copy_bytes) {
  descriptors_ += descriptors;
  table_bytes_ += table_bytes;
  copy_bytes_ += copy_bytes;
  if (descriptors_ > max_descriptors_ || table_bytes_ > max_table_bytes ||
      copy_bytes_ > max_copy_bytes) {
    enforce_budget(&file);
  }
}

void FileCache::enforce_budget(const CodeFile* in_use) {
  std::vector<std::tuple<bool, uint64_t, CodeFile*>> victims;
  descriptors_ = table_bytes_ = copy_bytes_ = 0;
  for (const auto& [inode, file] : files_) {
    descriptors_ += file->descriptors();
    table_bytes_ += file->table_bytes();
    copy_bytes_ += file->copy_bytes();
    if (file->is_open() && file.get() != in_use) {
      victims.emplace_back(is_mapped(file), file->use.last_ns, file.get());
    }
  }
  std::ranges::sort(victims);
  // Leave some room, so that the next file does not cause another scan.
  const auto most_of = [](size_t limit) { return limit - limit / 8; };
  for (const auto& [mapped, last_ns, file] : victims) {
    const bool must_close = descriptors_ > most_of(max_descriptors_) ||
                            (copy_bytes_ > most_of(max_copy_bytes) && file->copy_bytes() > 0);
    if (must_close || table_bytes_ > (mapped ? most_of(max_table_bytes) : usual_table_bytes)) {
      table_bytes_ -= file->table_bytes();
      file->drop_symbols();
    }
    if (!must_close) continue;
    descriptors_ -= file->descriptors();
    copy_bytes_ -= file->copy_bytes();
    file->close();
  }
}

void FileCache::release_idle(uint64_t time_ns) {
  now_ns_ = std::max(now_ns_, time_ns);
  take_copies();
  std::erase_if(files_, [&](const auto& entry) {
    CodeFile& file = *entry.second;
    file.use.failed_pids.clear();
    const bool idle = now_ns_ - file.use.last_ns > max_idle_file_ns;
    if (!is_mapped(entry.second)) return idle || !file.is_open() || file.is_deleted();
    // Unmapping is not announced. A file that is still mapped can be reopened through /proc.
    if (idle && (file.is_foreign() || file.is_deleted())) file.close();
    return false;
  });
  enforce_budget(nullptr);
}

}  // namespace corebusy
