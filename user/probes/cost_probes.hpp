#pragma once

#include <memory>
#include <vector>

#include "base/mapping.hpp"
#include "bpf/shared.h"
#include "model/window.hpp"

struct cost_bpf;

namespace corebusy {

// The hooks that time perf's multiplexing and side-band work.
class CostProbes {
 public:
  // Throws if the kernel refuses them.
  explicit CostProbes(uint32_t cpu_slots);

  [[nodiscard]] Cost total(int cpu, cb_cost_kind kind) const;
  [[nodiscard]] std::vector<ProgramCost> program_costs() const;

 private:
  std::unique_ptr<cost_bpf, void (*)(cost_bpf*)> programs_;
  Mapping costs_;
};

}  // namespace corebusy
