#pragma once

#include <memory>
#include <unordered_map>

#include "symbols/address_space.hpp"
#include "symbols/code_file.hpp"

namespace corebusy {

// The mapped files by inode, within a budget of descriptors and memory.
class FileCache {
 public:
  FileCache(FileHelper& helper, size_t max_descriptors)
      : helper_(helper), max_descriptors_(max_descriptors) {}

  // A file on our root's mount that is not known yet is opened at once, before it can be deleted.
  std::shared_ptr<CodeFile> acquire(uint32_t pid, const CodeMapping& mapping, uint64_t time_ns);
  // Starts to copy a foreign file, before its process can end. Does not wait.
  void prefetch(uint32_t pid, const Region& region);
  // What the region held at that time, with its symbols loaded; null if that cannot be read. Valid
  // until the next call.
  CodeFile* open(uint32_t pid, const Region& region, uint64_t time_ns);
  // Lets go of the files that are no longer needed.
  void release_idle(uint64_t time_ns);

  bool with_lines = false;  // so that files come with their DWARF

 private:
  using SharedFile = std::shared_ptr<CodeFile>;

  SharedFile find_known(const CodeMapping& mapping, uint64_t time_ns);
  SharedFile add(const CodeMapping& mapping);
  void reopen(uint32_t pid, const Region& region, const SharedFile& file);
  void order(uint32_t pid, const Region& region, const SharedFile& file, uint64_t max_bytes);
  void take_copies();
  void take_copy(CodeFile& file);
  void note_growth(const CodeFile& file, size_t descriptors, size_t table_bytes, size_t copy_bytes);
  void enforce_budget(const CodeFile* in_use);

  FileHelper& helper_;
  size_t max_descriptors_;
  std::unordered_multimap<uint64_t, SharedFile> files_;  // by inode number
  std::vector<SharedFile> ordered_;
  uint64_t now_ns_ = 0;
  // Upper bounds, which enforce_budget() makes exact.
  size_t descriptors_ = 0;
  size_t table_bytes_ = 0;
  size_t copy_bytes_ = 0;
};

}  // namespace corebusy
