#pragma once

#include <map>

#include "model/usage.hpp"
#include "model/window.hpp"

namespace corebusy {

// Totals for a bounded number of cgroups, for export. Time in any more goes to "[other]".
class CgroupSeries {
 public:
  struct Series {
    Usage usage;
    uint64_t last_ran_ns = 0;
    double recent_ns = 0;  // busy time, fading with age
  };

  CgroupSeries(const Run& run, size_t limit) : run_(run), limit_(limit) {}

  void add(const Window& window);
  [[nodiscard]] const std::map<std::string, Series>& series() const { return series_; }
  [[nodiscard]] uint64_t displaced() const { return displaced_; }

 private:
  void age(const Window& window);
  void admit(const Window& window);

  const Run& run_;
  size_t limit_;
  uint64_t displaced_ = 0;
  std::map<std::string, Series> series_;
};

}  // namespace corebusy
