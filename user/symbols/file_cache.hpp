#pragma once

#include <map>
#include <memory>
#include <tuple>

#include "symbols/address_space.hpp"
#include "symbols/code_file.hpp"
#include "symbols/directory_pool.hpp"

namespace corebusy {

// The mapped files by inode, within a budget of descriptors and memory.
class FileCache {
 public:
  FileCache(DirectoryPool& directories, size_t max_descriptors)
      : directories_(directories), max_descriptors_(max_descriptors) {}

  // Opens a file that is not known yet at once, before its process can end.
  std::shared_ptr<CodeFile> acquire(uint32_t pid, const CodeMapping& mapping, uint64_t time_ns);
  // Reopens the region's file if need be.
  CodePlace locate(uint32_t pid, const Region& region, uint64_t file_offset);
  // Lets go of the files that are no longer needed.
  void release_idle(uint64_t time_ns);

 private:
  using Inode = std::tuple<uint32_t, uint32_t, uint64_t>;

  std::shared_ptr<CodeFile> find_open(const CodeMapping& mapping, uint64_t time_ns);
  bool attach(CodeFile& file, Fd descriptor, uint32_t pid);
  void enforce_budget(const CodeFile* in_use);

  DirectoryPool& directories_;
  size_t max_descriptors_;
  std::multimap<Inode, std::shared_ptr<CodeFile>> files_;
  uint64_t now_ns_ = 0;
  // Upper bounds, which enforce_budget() makes exact.
  size_t descriptors_ = 0;
  size_t memory_bytes_ = 0;
};

}  // namespace corebusy
