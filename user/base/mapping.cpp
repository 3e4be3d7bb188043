#include "base/mapping.hpp"

#include <sys/mman.h>

namespace corebusy {

Mapping::Mapping(int fd, size_t size) {
  void* address = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
  if (address != MAP_FAILED) memory_ = {address, Unmap{size}};
}

void Mapping::Unmap::operator()(void* address) const { munmap(address, size); }

}  // namespace corebusy
