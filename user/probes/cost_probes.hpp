#pragma once

#include <memory>
#include <vector>

#include "base/mapping.hpp"
#include "bpf/shared.h"
#include "model/window.hpp"

struct cost_bpf;

namespace corebusy {

// The hooks that time one kind of perf's work: multiplexing or side-band records.
class CostProbes {
 public:
  // Throws if the kernel refuses them.
  CostProbes(cb_cost_kind kind, uint32_t cpu_slots);

  [[nodiscard]] Cost total(int cpu) const;
  [[nodiscard]] std::vector<ProgramCost> program_costs() const;

 private:
  int attach(const char* function, bool by_kprobe, uint32_t cpu_slots);

  cb_cost_kind kind_;
  std::unique_ptr<cost_bpf, void (*)(cost_bpf*)> programs_;
  Mapping costs_;
};

}  // namespace corebusy
