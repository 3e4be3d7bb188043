#pragma once

#include <cstdint>

#include "base/fd.hpp"
#include "symbols/symbolizer.hpp"

namespace corebusy {

// Opens the very file that `mapping` announced, or nothing: never what has since taken its path.
Fd open_mapped_file(uint32_t pid, const CodeMapping& mapping);

}  // namespace corebusy
