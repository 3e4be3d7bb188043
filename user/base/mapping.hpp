#pragma once

#include <cstddef>
#include <memory>

namespace corebusy {

// Owns a shared, writable memory mapping of a descriptor.
class Mapping {
 public:
  Mapping() = default;
  // Empty on failure, with errno set.
  Mapping(int fd, size_t size);

  template <typename T>
  [[nodiscard]] T* as() const {
    return static_cast<T*>(memory_.get());
  }
  explicit operator bool() const { return memory_ != nullptr; }

 private:
  struct Unmap {
    size_t size;
    void operator()(void* address) const;
  };
  std::unique_ptr<void, Unmap> memory_{nullptr, Unmap{0}};
};

}  // namespace corebusy
