#pragma once

#include "host/host.hpp"
#include "model/run.hpp"

namespace corebusy {

inline constexpr std::string_view pmu_directory = "/sys/bus/event_source/devices";

// A PMU that counts on the cores. Hybrid machines have one for each kind of core.
struct CorePmu {
  std::string name;
  uint32_t type = 0;
  std::vector<int> cpus;  // empty means all
};

std::vector<int> possible_cpus(const Host& host);
std::vector<int> online_cpus(const Host& host);
std::vector<CorePmu> core_pmus(const Host& host);
const CorePmu* pmu_of_cpu(const std::vector<CorePmu>& pmus, int cpu);

// For these two the CPU must be online.
double nominal_mhz(const Host& host, int cpu);
Place place_of(const Host& host, const std::vector<CorePmu>& pmus, int cpu);
// Whether idle CPUs ever spin rather than sleep.
bool idle_polls(const Host& host, const std::vector<int>& cpus);
Machine describe_machine(const Host& host);

}  // namespace corebusy
