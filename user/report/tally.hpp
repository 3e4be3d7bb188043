#pragma once

#include "report/gatherer.hpp"

namespace corebusy {

// Adds up windows, grouped as a view asks. The run and options must outlive it.
class Tally {
 public:
  Tally(const Run& run, const ViewOptions& options, Limits limits = {});

  void add(const Window& window);
  void clear();
  // The rows are not yet sorted. After several runs of a command, they show the mean.
  [[nodiscard]] Report report() const;

 private:
  Scope scope_;
  std::shared_ptr<const Layout> layout_;
  Period period_;
  CpuSums cpus_;
  std::unique_ptr<Gatherer> gatherer_;  // null in a view that sums nothing
};

}  // namespace corebusy
