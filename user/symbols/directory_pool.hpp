#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <tuple>

#include "base/fd.hpp"

namespace corebusy {

// Keeps the root and /tmp directories of processes open, so that they can be searched after the
// process and its mount namespace are gone. One descriptor serves all who share a directory.
class DirectoryPool {
 public:
  explicit DirectoryPool(size_t capacity) : capacity_(capacity) {}

  // Null if `directory` is not open or the pool is full.
  std::shared_ptr<const Fd> share(Fd directory);

 private:
  using Identity = std::tuple<uint64_t, uint32_t, uint32_t, uint64_t>;  // mount, device, inode

  size_t capacity_;
  std::map<Identity, std::weak_ptr<const Fd>> directories_;
};

}  // namespace corebusy
