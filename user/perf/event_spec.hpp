#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "host/topology.hpp"

namespace corebusy {

struct EventSpec {
  std::string name;  // with aliases and case tidied
  uint32_t type = 0;
  std::array<uint64_t, 3> config{};
  bool exclude_user = false;
  bool exclude_kernel = false;
  bool uses_hardware_counter = false;  // so it may be multiplexed
  bool counts_many_cpus = false;       // such as a whole package
  double scale = 1;
  std::string unit;
  std::vector<int> cpus;  // where to open it, such as one CPU of each package; empty means all
  std::string missing;    // why this machine does not have it

  [[nodiscard]] bool is_on_cpu(int cpu) const;
  [[nodiscard]] bool is_software(uint64_t software_config) const;
};

// The path of a directory's entry, matched without regard to case. `name` cannot lead out of the
// directory; without a match, the path is one that does not exist.
std::string entry_named(const Host& host, const std::string& directory, std::string_view name);

// Splits at the commas that are not inside "pmu/.../". A group, "{a,b}:u", gives a:u and b:u.
std::vector<std::string> split_event_list(std::string_view list);

// Takes perf's names. A malformed or unknown generic name is a usage Error; a PMU or PMU event
// that is not there only sets `missing`.
EventSpec parse_event(const Host& host, std::string_view text);

}  // namespace corebusy
