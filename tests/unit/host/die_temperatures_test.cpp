#include "fake_host.hpp"
#include "host/temperatures.hpp"

namespace corebusy {
namespace {

// Intel's coretemp with four devices, and four CPUs that each have a core of their own.
class DieTemperatures : public FakeHost {
 protected:
  using Degrees = std::map<int, int>;  // by CPU

  DieTemperatures() {
    for (const int die : {0, 1, 2, 3}) {
      add(fmt::format("/sys/class/hwmon/hwmon{}", 9 - die),
          {{"name", "coretemp"},
           {"temp1_label", fmt::format("Package id {}", die)},
           {"temp1_input", fmt::format("7{}000", die)},
           {"temp2_label", "Core 0"},
           {"temp2_input", fmt::format("5{}000", die)}});
    }
  }

  Degrees degrees(const std::vector<Place>& cpus, bool per_core) {
    Degrees found;
    for (const auto& [cpu, file] : temperature_files(host, cpus, per_core))
      found[cpu] = host.number<int>(file).value() / 1000;
    return found;
  }
  static Place on(int cpu, int socket, int die) {
    return {.cpu = cpu, .core = 0, .die = die, .socket = socket};
  }
};

TEST_F(DieTemperatures, ThePackageIdCountsTheDiesOfAllSockets) {
  const std::vector cpus{on(0, 0, 0), on(1, 0, 1), on(2, 1, 0), on(3, 1, 1)};
  EXPECT_EQ(degrees(cpus, false), (Degrees{{0, 70}, {1, 71}, {2, 72}, {3, 73}}));
  EXPECT_EQ(degrees(cpus, true), (Degrees{{0, 50}, {1, 51}, {2, 52}, {3, 53}}));
}

TEST_F(DieTemperatures, CpusThatAreNotMeasuredCountToo) {
  add("/sys/devices/system/cpu", {{"online", "0-3"}});
  for (const int cpu : {0, 1, 2, 3}) {
    add_cpu(cpu, {{"topology/physical_package_id", std::to_string(cpu / 2)},
                  {"topology/die_id", std::to_string(cpu % 2)}});
  }
  EXPECT_EQ(degrees({on(2, 1, 0)}, false), (Degrees{{2, 72}}));
}

TEST_F(DieTemperatures, AreUnknownIfDevicesAndDiesDoNotMatch) {
  EXPECT_TRUE(degrees({on(0, 0, 0), on(1, 1, 0)}, false).empty());
}

}  // namespace
}  // namespace corebusy
