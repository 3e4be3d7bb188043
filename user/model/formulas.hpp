#pragma once

#include <unordered_map>

#include "model/usage.hpp"
#include "model/window.hpp"

namespace corebusy {

// The rates that counter ratios are multiplied by. 0 is unknown.
struct Reference {
  double tsc_mhz = 0;
  double nominal_mhz = 0;
  bool has_own_nominal = false;  // rather than the TSC's rate
};

Reference reference_of(const CpuWindow& cpu);

// The Reference of each CPU in a window.
class References {
 public:
  explicit References(const Window& window);

  // For -1 or a partial CPU, what all the others have in common.
  [[nodiscard]] const Reference& of(int cpu) const;

 private:
  std::unordered_map<int, Reference> by_cpu_;
  Reference common_;
};

// Each chooses the first source that works, for every figure.
Usage usage_of(const Activity& activity, const Reference& reference, const Run& run);
Usage usage_of(const CpuWindow& cpu, const Run& run);
Usage usage_of(const CodeWindow& code, const Reference& reference, const Run& run);
Usage usage_of(const HandlerWindow& handler);

}  // namespace corebusy
