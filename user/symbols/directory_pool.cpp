#include "symbols/directory_pool.hpp"

#include "symbols/untrusted_file.hpp"

namespace corebusy {

std::shared_ptr<const Fd> DirectoryPool::share(Fd directory) {
  const auto status = status_of(directory);
  if (!status) return nullptr;
  const Identity identity{status->stx_mnt_id, status->stx_dev_major, status->stx_dev_minor,
                          status->stx_ino};
  if (const auto known = directories_.find(identity); known != directories_.end()) {
    if (auto shared = known->second.lock()) return shared;
  }
  std::erase_if(directories_, [](const auto& entry) { return entry.second.expired(); });
  if (directories_.size() >= capacity_) return nullptr;
  auto shared = std::make_shared<const Fd>(std::move(directory));
  directories_[identity] = shared;
  return shared;
}

}  // namespace corebusy
