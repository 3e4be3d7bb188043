#pragma once

#include <cstdint>

#include "base/fd.hpp"
#include "symbols/symbolizer.hpp"

namespace corebusy {

// Both open the very file that `mapping` announced, or nothing: never what has since taken its
// path.

// Only a file that cannot stall us or keep a mount busy: a memfd, or one on the mount of our root
// if the process is in no chroot.
Fd open_mapped_file_to_hold(uint32_t pid, const CodeMapping& mapping);

// Opens the file on any mount. If the process is gone, refuses a file that was written after
// `mapped_unix_ns`.
Fd open_mapped_file(uint32_t pid, const CodeMapping& mapping, uint64_t mapped_unix_ns);

}  // namespace corebusy
