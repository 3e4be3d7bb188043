#pragma once

#include <map>

#include "base/fd.hpp"
#include "perf/side_band.hpp"
#include "symbols/symbolizer.hpp"

namespace corebusy {

// Tells the symbolizer what processes do, while their files can still be opened.
class MappingTracker {
 public:
  explicit MappingTracker(Symbolizer& symbolizer);

  // Returns a descriptor to wait on, which serves all CPUs, the first time. After that, -1.
  int open(int cpu);
  // True if code or a PID was reused, so the samples so far should be named before more come in.
  bool catch_up(uint64_t kernel_time_ns);
  uint64_t take_lost() { return std::exchange(lost_, 0); }

 private:
  bool apply(ProcessEvent& event);
  void wake_on(int fd);
  void plan_next_look(bool found_events);

  Symbolizer& symbolizer_;
  std::map<int, SideBand> rings_;
  std::vector<ProcessEvent> events_;  // of the last look; kept for its memory
  Fd attention_;
  Fd timer_;
  bool is_waited_on_ = false;
  bool timer_is_set_ = false;
  uint64_t last_look_ns_ = 0;
  uint64_t lost_ = 0;
};

}  // namespace corebusy
