#pragma once

#include <memory>

namespace corebusy {

template <auto Release>
struct Releaser {
  template <typename T>
  void operator()(T* object) const {
    Release(object);
  }
};

// Owns an object of a C library: Owned<Elf, elf_end>.
template <typename T, auto Release>
using Owned = std::unique_ptr<T, Releaser<Release>>;

}  // namespace corebusy
