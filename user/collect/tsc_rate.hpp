#pragma once

#include <cstdint>

namespace corebusy {

// The rate of one CPU's TSC, from all windows so far.
class TscRate {
 public:
  // An edge reads the clock, then the TSC, then the heartbeat, which is a second clock. If the two
  // clocks disagree on a window's length, an interrupt or the hypervisor came between those reads.
  void add(uint64_t ticks, uint64_t span_ns, uint64_t heartbeat_ns) {
    all_.add(ticks, span_ns);
    const uint64_t slack_ns = span_ns / 1500;  // NTP slews the clock by up to 1 in 2,000
    if (heartbeat_ns + slack_ns >= span_ns && heartbeat_ns <= span_ns + slack_ns)
      undisturbed_.add(ticks, span_ns);
  }

  // 0 while it is unknown.
  [[nodiscard]] double mhz() const {
    const Sum& sum = undisturbed_.ticks > 0 ? undisturbed_ : all_;
    return sum.ticks > 0 ? 1000.0 * sum.ticks / sum.ns : 0;
  }

 private:
  struct Sum {
    uint64_t ticks = 0;
    uint64_t ns = 0;

    void add(uint64_t more_ticks, uint64_t more_ns) {
      ticks += more_ticks;
      ns += more_ns;
    }
  };

  Sum all_;
  Sum undisturbed_;
};

}  // namespace corebusy
