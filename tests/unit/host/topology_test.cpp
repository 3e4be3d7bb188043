#include "fake_host.hpp"
#include "host/cpu_statistics.hpp"
#include "host/processes.hpp"
#include "host/temperatures.hpp"

namespace corebusy {
namespace {

using Topology = FakeHost;

TEST_F(Topology, SparseCpus) {
  EXPECT_THAT(error_of([&] { online_cpus(host); }), testing::HasSubstr("mount sysfs"));
  add("/sys/devices/system/cpu", {{"possible", "0-63"}, {"online", "0-1,4-5,8-9"}});
  EXPECT_EQ(online_cpus(host), (std::vector{0, 1, 4, 5, 8, 9}));
  EXPECT_EQ(possible_cpus(host).size(), 64);
}

TEST_F(Topology, HybridCoresHaveTheirTypeAndRates) {
  add_hybrid_pmus();
  add_pmu("uncore_imc", {{"type", "20"}, {"cpumask", "0"}});
  add_cpu(3, {{"topology/core_id", "4"},
              {"topology/die_id", "-1"},
              {"topology/physical_package_id", "1"},
              {"node2/cpulist", "3"},
              {"cpufreq/base_frequency", "2100000"},
              {"cpufreq/cpuinfo_max_freq", "5200000"}});
  add_cpu(4, {{"topology/core_id", "8"}, {"acpi_cppc/nominal_freq", "1500"}});
  const auto place = [&](int cpu) {
    const Place found = place_of(host, core_pmus(host), cpu);
    return fmt::format("{} S{} D{} C{} N{} {} {}", found.type, found.socket, found.die, found.core,
                       found.node, nominal_mhz(host, cpu), found.max_mhz);
  };
  EXPECT_EQ(place(3), "core S1 D0 C4 N2 2100 5200");
  EXPECT_EQ(place(4), "atom S-1 D0 C8 N-1 1500 0");
}

TEST_F(Topology, OneKindOfCoreIsJustCpu) {
  EXPECT_EQ(place_of(host, core_pmus(host), 0).type, "cpu");
  add_pmu("armv8_pmuv3_0", {{"type", "8"}, {"cpus", "0-3"}});
  EXPECT_EQ(place_of(host, core_pmus(host), 0).type, "cpu");
}

TEST_F(Topology, IdlePolls) {
  add("/proc", {{"cmdline", "quiet cpuidle=poll"}});
  add_cpu(1, {{"cpuidle/state0/name", "POLL"}, {"cpuidle/state0/time", "5000000"}});
  EXPECT_FALSE(idle_polls(host, {0}));
  EXPECT_TRUE(idle_polls(host, {0, 1}));
  add("/proc", {{"cmdline", "quiet idle=poll"}});
  EXPECT_TRUE(idle_polls(host, {0}));
}

using Procfs = FakeHost;

TEST_F(Procfs, CountsGoToTheCpuThatTheHeadingNames) {
  add("/proc", {{"interrupts",
                 "      CPU0  CPU4\n  1:  10  20  IO-APIC  1-edge  i8042\n"
                 "NMI:  3  4  Non-maskable interrupts\nERR:  99\nMIS:  99"},
                {"stat",
                 "cpu  1 1 1 1 1 1 1 9 0 0\ncpu0 1 1 1 1 1 1 1 2 0 0\n"
                 "cpu4 1 1 1 1 1 1 1 7 0 0\nintr 5"}});
  const auto counts = interrupt_counts(host);
  ASSERT_EQ(counts.size(), 2);
  EXPECT_EQ(counts.at(0).all, 13);
  EXPECT_EQ(counts.at(4).all, 24);
  EXPECT_EQ(counts.at(4).nmis, 4);
  EXPECT_EQ(steal_ns(host), (std::map<int, uint64_t>{{0, 20'000'000}, {4, 70'000'000}}));
}

TEST_F(Procfs, DescendantsAreFoundWhateverTheirNames) {
  add("/proc", {{"10/stat", "10 (sh) S 1 10"},
                {"11/stat", "11 (a) S 1 (b) S 10 10"},
                {"12/stat", "12 (x\ny) R 11 10"},
                {"13/stat", "13 () S 10 () S 1 13"},
                {"14/stat", ""}});
  EXPECT_EQ(with_descendants(host, std::vector{10}), (std::vector{10, 11, 12}));
}

class Temperatures : public FakeHost {
 protected:
  // By CPU, for two sockets with two cores of two threads.
  std::map<int, int> degrees(bool per_core) {
    std::vector<Place> cpus(8);
    for (int cpu = 0; cpu < 8; cpu++) cpus[cpu] = {cpu, cpu / 2 % 2 * 4, 0, cpu / 4};
    std::map<int, int> found;
    for (const auto& [cpu, file] : temperature_files(host, cpus, per_core)) {
      found[cpu] = host.number<int>(file).value() / 1000;
    }
    return found;
  }
};

TEST_F(Temperatures, IntelHasOneForEachCoreAndPackage) {
  add("/sys/class/hwmon/hwmon0",
      {{"name", "nvme"}, {"temp1_label", "Core 0"}, {"temp1_input", "9000"}});
  for (const int socket : {0, 1}) {
    add(fmt::format("/sys/class/hwmon/hwmon{}", 2 - socket),
        {{"name", "coretemp"},
         {"temp1_label", fmt::format("Package id {}", socket)},
         {"temp1_input", fmt::format("7{}000", socket)},
         {"temp2_label", "Core 0"},
         {"temp2_input", fmt::format("5{}000", socket)},
         {"temp10_label", "Core 4"},
         {"temp10_input", fmt::format("6{}000", socket)}});
  }
  EXPECT_EQ(degrees(false), (std::map<int, int>{{0, 70}, {4, 71}}));
  EXPECT_EQ(degrees(true), (std::map<int, int>{{0, 50}, {2, 60}, {4, 51}, {6, 61}}));
}

TEST_F(Temperatures, AmdHasOneForEachSocketInPciOrder) {
  for (const int socket : {0, 1}) {
    add(fmt::format("/sys/class/hwmon/hwmon{}", 2 - socket),
        {{"name", "k10temp"},
         {"device/uevent", fmt::format("DRIVER=k10temp\nPCI_SLOT_NAME=0000:00:1{}.3", 8 + socket)},
         {"temp1_input", fmt::format("7{}000", socket)}});
  }
  EXPECT_EQ(degrees(false), (std::map<int, int>{{0, 70}, {4, 71}}));
  EXPECT_TRUE(degrees(true).empty());
}

}  // namespace
}  // namespace corebusy
