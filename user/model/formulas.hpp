#pragma once

#include "model/usage.hpp"
#include "model/window.hpp"

namespace corebusy {

// The rates that counter ratios are multiplied by. 0 is unknown.
struct Reference {
  double tsc_mhz = 0;
  double nominal_mhz = 0;
};

Reference reference_of(const CpuWindow& cpu);
// For a task that ran on any of the window's CPUs.
Reference reference_of(const Window& window);

// Each chooses the first source that works, for every figure.
Usage usage_of(const Activity& activity, const Reference& reference, const Run& run);
Usage usage_of(const CpuWindow& cpu, const Run& run);
Usage usage_of(const CodeWindow& code, const Reference& reference, const Run& run);
Usage usage_of(const HandlerWindow& handler);

}  // namespace corebusy
