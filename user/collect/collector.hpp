#pragma once

#include <memory>

#include "collect/plan.hpp"
#include "host/host.hpp"
#include "model/window.hpp"

namespace corebusy {

// Measures from its construction on, and hands out one window after another.
class Collector {
 public:
  Collector(const Host& host, const Plan& plan);
  Collector(const Collector&) = delete;
  Collector& operator=(const Collector&) = delete;
  ~Collector();

  [[nodiscard]] const Run& run() const;
  Window collect(bool is_last = false);

  // How soon after the last window the maps must be drained again; 0 if never.
  [[nodiscard]] uint64_t drain_within_ns() const;
  // Readable when attend() has work to do; -1 if it never has.
  [[nodiscard]] int attention_fd() const;
  // True if a window should be collected at once.
  bool attend();

 private:
  class Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace corebusy
