#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace corebusy {

enum Source : uint8_t {
  FromCycles = 1,
  FromAperf = 2,
  FromCyclesTime = 4,
  FromProbe = 8,
  FromRefCycles = 16,
  FromMperf = 32,
  FromSched = 64,
};
// Such as "cycles", or "aperf+probe" for rows that mix CPUs with different sources.
std::string source_names(unsigned sources);

// The sources that a run may take its figures from.
struct SourceOrder {
  // Best first. Empty in recordings from before the order was saved, which get the first release's
  // order.
  std::vector<uint32_t> freq;
  std::vector<uint32_t> cpu;
  uint32_t estimates = 0;  // those that give only an estimate here, as the probe always does
};

}  // namespace corebusy
