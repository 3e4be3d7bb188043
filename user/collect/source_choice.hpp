#pragma once

#include "base/error.hpp"
#include "collect/plan.hpp"
#include "model/sources.hpp"

namespace corebusy {

// What works on every CPU that is measured.
struct WorkingSources {
  bool aperf = false;  // with MPERF and the TSC
  bool cycles = false;
  bool ref_cycles = false;  // with the TSC
  bool is_virtual = false;
  bool is_emulated = false;
};

// Where a run takes its figures from, and so which hooks it needs.
struct SourceChoice {
  SourceOrder order;
  bool wants_probe = false;  // even if the CPU is emulated, where it cannot work
  bool needs_probe = false;
  bool needs_idle_clock = false;
};

// For a --source that does not work.
Error source_error(uint32_t source, std::string_view reason);

// Whether to take the cycles and ref-cycles counters, which other users may want.
bool needs_cycle_counters(const Plan& plan, bool aperf_works);
SourceChoice choose_sources(const Plan& plan, const WorkingSources& working);

}  // namespace corebusy
