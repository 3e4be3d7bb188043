#pragma once

#include <cstddef>

namespace corebusy {

// From here on this process, which must have one thread, can only compute, use the descriptors
// that it has or is sent, and take `more_bytes` of memory. False if that cannot be arranged.
bool confine_to_parsing(size_t more_bytes);

}  // namespace corebusy
