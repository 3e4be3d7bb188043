#pragma once

#include <map>
#include <tuple>

#include "model/usage.hpp"

namespace corebusy {

// Sums culprits over CPUs and windows. Under churn it forgets the smallest, so it stays bounded.
class CulpritList {
 public:
  void add(const Culprit& culprit);
  // Cause by cause, the main ones and then "[other]", so that they add up to the cause's time.
  [[nodiscard]] std::vector<Culprit> main_ones(const Usage& total, double runs) const;

 private:
  struct Sum {
    Culprit culprit;
    std::map<int, uint64_t> ns_by_cpu;
  };

  std::map<std::tuple<uint32_t, std::string, std::string, bool>, Sum> sums_;
};

}  // namespace corebusy
