#include "perf/generic_events.hpp"

#include <fmt/format.h>
#include <linux/perf_event.h>

namespace corebusy {
namespace {

struct GenericName {
  std::string_view name;
  std::string_view alias;
  uint32_t type;
  uint64_t config;
};

constexpr auto generic_names = std::to_array<GenericName>({
    {"cycles", "cpu-cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES},
    {"instructions", "", PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS},
    {"cache-references", "", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_REFERENCES},
    {"cache-misses", "", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_MISSES},
    {"branches", "branch-instructions", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_INSTRUCTIONS},
    {"branch-misses", "", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_MISSES},
    {"bus-cycles", "", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BUS_CYCLES},
    {"stalled-cycles-frontend", "idle-cycles-frontend", PERF_TYPE_HARDWARE,
     PERF_COUNT_HW_STALLED_CYCLES_FRONTEND},
    {"stalled-cycles-backend", "idle-cycles-backend", PERF_TYPE_HARDWARE,
     PERF_COUNT_HW_STALLED_CYCLES_BACKEND},
    {"ref-cycles", "", PERF_TYPE_HARDWARE, PERF_COUNT_HW_REF_CPU_CYCLES},
    {"cpu-clock", "", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK},
    // On a CPU the two clocks are the same, and a task's time is accounted without an event.
    {"task-clock", "", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK},
    {"page-faults", "faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS},
    {"context-switches", "cs", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CONTEXT_SWITCHES},
    {"cpu-migrations", "migrations", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_MIGRATIONS},
    {"minor-faults", "", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS_MIN},
    {"major-faults", "", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS_MAJ},
    {"alignment-faults", "", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_ALIGNMENT_FAULTS},
    {"emulation-faults", "", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_EMULATION_FAULTS},
    {"cgroup-switches", "", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CGROUP_SWITCHES},
    {"dummy", "", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY},
    // Reports fill these in from the run's own times.
    {"duration_time", "", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY},
    {"user_time", "", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY},
    {"system_time", "", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY},
});

// Each list is in the order of the kernel's numbers.
std::optional<EventSpec> cache_event(std::string_view name) {
  constexpr std::array caches{"L1-dcache", "L1-icache", "LLC", "dTLB", "iTLB", "branch", "node"};
  constexpr std::array accesses{"loads",       "stores",       "prefetches",
                                "load-misses", "store-misses", "prefetch-misses"};
  for (uint64_t cache = 0; cache < caches.size(); cache++) {
    for (uint64_t access = 0; access < accesses.size(); access++) {
      std::string known = fmt::format("{}-{}", caches[cache], accesses[access]);
      if (lowercase(known) != name) continue;
      return EventSpec{.name = std::move(known),
                       .type = PERF_TYPE_HW_CACHE,
                       .config = {cache | access % 3 << 8 | access / 3 << 16},
                       .uses_hardware_counter = true};
    }
  }
  return std::nullopt;
}

}  // namespace

std::optional<EventSpec> generic_event(std::string_view name) {
  for (const GenericName& known : generic_names) {
    if (name.empty() || (name != known.name && name != known.alias)) continue;
    return EventSpec{.name = std::string(known.name),
                     .type = known.type,
                     .config = {known.config},
                     .uses_hardware_counter = known.type == PERF_TYPE_HARDWARE};
  }
  const auto raw =
      name.starts_with('r') ? parse_number<uint64_t>(name.substr(1), 16) : std::nullopt;
  if (!raw) return cache_event(name);
  return EventSpec{.name = std::string(name),
                   .type = PERF_TYPE_RAW,
                   .config = {*raw},
                   .uses_hardware_counter = true};
}

}  // namespace corebusy
