#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>

namespace corebusy {

// A process as a recording knows it.
struct RecordedProcess {
  std::string boot_id;
  uint32_t pid = 0;
  uint64_t start_ns = 0;         // on the kernel's monotonic clock; 0 if unknown
  uint64_t sampled_unix_ns = 0;  // the end of the first window in which it has samples
};

// Names generated code from a perf map that was written after the recording. Gives nothing unless
// that very process still runs, on that boot, with generated code at those addresses: once it has
// gone, nothing proves whose the map is.
std::map<uint64_t, std::string> names_from_late_map(const RecordedProcess& process,
                                                    std::span<const uint64_t> addresses);

}  // namespace corebusy
