#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "model/delays.hpp"

namespace corebusy {

enum Role : uint8_t { Cycles, RefCycles, Tsc, Aperf, Mperf };
inline constexpr std::array<std::string_view, 5> role_names{"cycles", "ref-cycles", "tsc", "aperf",
                                                            "mperf"};

// An unscaled count. With no enabled time the event is absent; with no running time, starved.
struct Count {
  uint64_t value = 0;
  uint64_t enabled_ns = 0;
  uint64_t running_ns = 0;
};

// The raw sums for a CPU, a task or a piece of code.
struct Activity {
  uint64_t span_ns = 0;
  uint64_t busy_ns = 0;
  uint64_t probe_cycles = 0;
  uint64_t probe_ns = 0;  // the busy time that probe_cycles covers
  uint64_t nmi_count = 0;
  uint64_t nmi_ns = 0;
  std::array<Count, role_names.size()> roles{};
  std::vector<Count> events;  // in the order of Run::events
  // A task's time as the kernel accounts it. The counts above still belong to busy_ns.
  std::optional<uint64_t> billed_ns;
  std::vector<Delays> delays;  // one or none; held apart, so that the rows of a profile stay small

  Activity& operator+=(const Activity& more);
};

// `later - earlier`. It is correct across a 64-bit wrap, and 0 for a total that fell.
uint64_t growth(uint64_t later, uint64_t earlier);

}  // namespace corebusy
