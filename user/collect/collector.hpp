#pragma once

#include <memory>

#include "base/fd.hpp"
#include "collect/plan.hpp"
#include "host/host.hpp"
#include "model/window.hpp"

namespace corebusy {

// Measures from its construction on, and hands out one window after another.
class Collector {
 public:
  Collector(Host host, Plan plan);
  Collector(const Collector&) = delete;
  Collector& operator=(const Collector&) = delete;
  ~Collector();

  [[nodiscard]] const Run& run() const { return run_; }
  Window collect(bool is_last = false);

  // How soon after the last window the maps must be drained again; 0 if never.
  [[nodiscard]] uint64_t drain_within_ns() const;
  // Readable when attend() has work to do; -1 if it never has.
  [[nodiscard]] int attention_fd() const { return attention_.get(); }
  // True if a window should be collected at once.
  bool attend();

 private:
  class Parts;

  void enlarge_maps(Window& last);

  const Host host_;
  Plan plan_;
  Fd attention_;
  std::unique_ptr<Parts> parts_;  // made anew when the maps must grow
  Run run_;
  uint64_t earlier_ns_ = 0;  // from the start of the run to that of `parts_`
};

}  // namespace corebusy
