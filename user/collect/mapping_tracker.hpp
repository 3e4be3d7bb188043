#pragma once

#include <map>

#include "perf/side_band.hpp"
#include "symbols/symbolizer.hpp"

namespace corebusy {

// Tells the symbolizer what processes do, while their files can still be opened.
class MappingTracker {
 public:
  explicit MappingTracker(Symbolizer& symbolizer) : symbolizer_(symbolizer) {}

  // Returns the descriptor to wait on, or -1 if the CPU is offline.
  int open(int cpu);
  // True if code or a PID was reused, so the samples so far should be named before more come in.
  bool catch_up(uint64_t kernel_time_ns);
  uint64_t take_lost() { return std::exchange(lost_, 0); }

 private:
  bool apply(ProcessEvent& event);

  Symbolizer& symbolizer_;
  std::map<int, SideBand> rings_;
  uint64_t lost_ = 0;
};

}  // namespace corebusy
