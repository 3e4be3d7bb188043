#include "host/topology.hpp"

#include <fmt/format.h>
#include <sys/utsname.h>

#include <algorithm>
#include <fstream>

#include "base/error.hpp"

namespace corebusy {
namespace {

std::vector<int> cpus_in_state(const Host& host, std::string_view state) {
  const std::string file = fmt::format("/sys/devices/system/cpu/{}", state);
  std::vector<int> cpus = host.cpu_list(file);
  if (cpus.empty()) throw Error(fmt::format("cannot read {}; mount sysfs on /sys", file));
  return cpus;
}

std::string cpu_directory(int cpu) { return fmt::format("/sys/devices/system/cpu/cpu{}", cpu); }

uint32_t pmu_type(const Host& host, std::string_view name) {
  return host.number<uint32_t>(fmt::format("{}/{}/type", pmu_directory, name)).value_or(0);
}

// Only the first CPU's entry is read: each further one can cost the kernel milliseconds.
std::string cpu_model(const Host& host) {
  std::ifstream cpuinfo(host.path("/proc/cpuinfo"));
  for (std::string line; std::getline(cpuinfo, line) && !line.empty();) {
    if (const auto name = field_value(line, "model name"); !name.empty()) return std::string(name);
  }
  return "";
}

}  // namespace

std::vector<int> possible_cpus(const Host& host) { return cpus_in_state(host, "possible"); }
std::vector<int> online_cpus(const Host& host) { return cpus_in_state(host, "online"); }

std::vector<CorePmu> core_pmus(const Host& host) {
  std::vector<CorePmu> pmus;
  for (const std::string& name : host.list(pmu_directory)) {
    if (name != "cpu" && !name.starts_with("cpu_") && !name.starts_with("armv") &&
        !name.starts_with("apple_")) {
      continue;
    }
    pmus.push_back({.name = name,
                    .type = pmu_type(host, name),
                    .cpus = host.cpu_list(fmt::format("{}/{}/cpus", pmu_directory, name))});
  }
  return pmus;
}

const CorePmu* pmu_of_cpu(const std::vector<CorePmu>& pmus, int cpu) {
  const auto found = std::ranges::find_if(pmus, [&](const CorePmu& pmu) {
    return pmu.cpus.empty() ? pmus.size() == 1 : std::ranges::binary_search(pmu.cpus, cpu);
  });
  return found == pmus.end() ? nullptr : &*found;
}

double nominal_mhz(const Host& host, int cpu) {
  const std::string directory = cpu_directory(cpu);
  const int khz = host.number<int>(directory + "/cpufreq/base_frequency").value_or(0);
  return khz > 0 ? khz / 1000.0
                 : host.number<int>(directory + "/acpi_cppc/nominal_freq").value_or(0);
}

Place place_of(const Host& host, const std::vector<CorePmu>& pmus, int cpu) {
  const std::string directory = cpu_directory(cpu);
  const auto number = [&](std::string_view file, int otherwise) {
    return host.number<int>(fmt::format("{}/{}", directory, file)).value_or(otherwise);
  };
  Place place{.cpu = cpu,
              .core = number("topology/core_id", -1),
              .die = std::max(number("topology/die_id", 0), 0),
              .socket = number("topology/physical_package_id", -1),
              .type = "cpu",
              .max_mhz = number("cpufreq/cpuinfo_max_freq", 0) / 1000.0};
#ifdef __aarch64__
  // A device tree numbers the cores anew in each cluster.
  const std::vector<int> siblings = host.cpu_list(directory + "/topology/thread_siblings_list");
  if (!siblings.empty()) place.core = siblings.front();
#endif
  for (const std::string_view entry : host.list(directory)) {
    if (entry.starts_with("node")) place.node = parse_number<int>(entry.substr(4)).value_or(-1);
  }
  if (const CorePmu* pmu = pmu_of_cpu(pmus, cpu); pmu != nullptr && pmus.size() > 1) {
    place.type = pmu->name.starts_with("cpu_") ? pmu->name.substr(4) : pmu->name;
  }
  return place;
}

bool idle_polls(const Host& host, const std::vector<int>& cpus) {
  const std::string boot_options = host.text("/proc/cmdline");
  for (const std::string_view option : split(boot_options, " ")) {
    if (option == "idle=poll" || option == "nohlt") return true;
  }
  // A governor may try polling a few times and never again.
  constexpr uint64_t negligible_us = 1000;
  return std::ranges::any_of(cpus, [&](int cpu) {
    const std::string state = cpu_directory(cpu) + "/cpuidle/state0/";
    return host.number<uint64_t>(state + "time") > negligible_us &&
           host.text(state + "name") == "POLL";
  });
}

Machine describe_machine(const Host& host) {
  utsname system{};
  uname(&system);
  Machine machine{.hostname = system.nodename,
                  .kernel = system.release,
                  .architecture = system.machine,
                  .cpu_model = cpu_model(host),
                  .boot_id = read_boot_id(host)};
  for (const std::string& name : host.list(pmu_directory)) {
    machine.pmus.push_back({name, pmu_type(host, name)});
  }
  return machine;
}

}  // namespace corebusy
