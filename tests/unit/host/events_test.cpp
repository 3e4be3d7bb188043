#include "fake_host.hpp"
#include "perf/perf_event.hpp"

namespace corebusy {
namespace {

class Events : public FakeHost {
 protected:
  // As "type config config1 config2", in hex, and what is counted if not everything.
  std::string attributes(const char* event, int cpu = 0) {
    const EventSpec spec = parse_event(host, event);
    if (!spec.is_on_cpu(cpu)) return spec.missing.empty() ? "not on this CPU" : spec.missing;
    const perf_event_attr made = attributes_for(spec, core_pmus(host), cpu);
    return fmt::format("{:x} {:x} {:x} {:x}{}{}", made.type, made.config, made.config1,
                       made.config2, made.exclude_kernel != 0 ? " user" : "",
                       made.exclude_user != 0 ? " kernel" : "");
  }
  void add_amd_pmu() {
    add_pmu("cpu", {{"type", "4"},
                    {"format/event", "config:0-7,32-35"},
                    {"format/umask", "config:8-15"},
                    {"format/edge", "config:18"},
                    {"format/ldlat", "config1:0-15"},
                    {"events/mem-loads", "event=0xcd,umask=0x1,ldlat=3"}});
  }
};

TEST_F(Events, GenericNamesAliasesAndModifiers) {
  EXPECT_EQ(attributes("ref-cycles"), "0 9 0 0");
  EXPECT_EQ(attributes("cs"), "1 3 0 0");
  EXPECT_EQ(attributes("instructions:u"), "0 1 0 0 user");
  EXPECT_EQ(attributes("page-faults:k"), "1 2 0 0 kernel");
  EXPECT_EQ(attributes("cycles:uk"), "0 0 0 0");
  EXPECT_EQ(attributes("dTLB-store-misses"), "3 10103 0 0");
  EXPECT_EQ(attributes("r1A8:u"), "4 1a8 0 0 user");
  EXPECT_EQ(parse_event(host, " CPU-Cycles:u ").name, "cycles:u");
  EXPECT_EQ(parse_event(host, "llc-loads").name, "LLC-loads");
}

TEST_F(Events, TermsGoWhereTheFormatSays) {
  add_amd_pmu();
  EXPECT_EQ(attributes("cpu/event=0x1c2,umask=15,edge/"), "4 100040fc2 0 0");
  EXPECT_EQ(attributes("cpu/mem-loads/u"), "4 1cd 3 0 user");
  EXPECT_EQ(attributes("cpu/mem-loads,ldlat=0x30/:k"), "4 1cd 30 0 kernel");
  EXPECT_EQ(attributes("cpu/config=0xffffffffffffffff,config2=1/"), "4 ffffffffffffffff 0 1");
}

TEST_F(Events, WhatTheMachineLacksIsMissingRatherThanAnError) {
  add_amd_pmu();
  EXPECT_EQ(attributes("msr/aperf/"), "this machine has no msr PMU");
  EXPECT_EQ(attributes("cpu/slots/"), "this machine's cpu PMU has no 'slots'");
}

TEST_F(Events, MalformedOnesAreUsageErrors) {
  add_amd_pmu();
  for (const char* event : {"", "cylces", "r", "rxyz", "r12345678123456781", "cycles:z", "msr/tsc",
                            "cpu//", "/tsc/", "cpu/../cpu/", "cpu/event=/", "cpu/event=-1/",
                            "cpu/event=0x1000/", "cpu/edge=2/", "cpu/config9=1/"}) {
    EXPECT_THAT(error_of([&] { parse_event(host, event); }), testing::StartsWith("usage: "))
        << event;
  }
}

TEST_F(Events, AListSplitsOnlyOutsideTerms) {
  EXPECT_EQ(split_event_list("cs,cpu/event=1,umask=2/u,,msr/tsc/"),
            (std::vector<std::string>{"cs", "cpu/event=1,umask=2/u", "msr/tsc/"}));
}

TEST_F(Events, APackageWideOneCountsOncePerPackageWithItsScale) {
  add_pmu("power", {{"type", "23"},
                    {"cpumask", "0,4"},
                    {"format/event", "config:0-7"},
                    {"events/energy-pkg", "event=0x02"},
                    {"events/energy-pkg.scale", "2.3283064365386962890625e-10"}});
  const EventSpec spec = parse_event(host, "power/energy-pkg/");
  for (int cpu = 0; cpu < 8; cpu++) EXPECT_EQ(spec.is_on_cpu(cpu), cpu % 4 == 0) << cpu;
  EXPECT_TRUE(spec.counts_many_cpus);
  EXPECT_EQ(spec.scale, 0x1p-32);
  EXPECT_EQ(attributes("power/energy-pkg/", 4), "17 2 0 0");
}

TEST_F(Events, OnHybridCoresEachGoesToThePmuOfItsCpu) {
  add_hybrid_pmus();
  EXPECT_EQ(attributes("instructions", 3), "0 400000001 0 0");
  EXPECT_EQ(attributes("instructions", 4), "0 a00000001 0 0");
  EXPECT_EQ(attributes("LLC-loads", 7), "3 a00000002 0 0");
  EXPECT_EQ(attributes("r3c", 7), "a 3c 0 0");
  EXPECT_EQ(attributes("page-faults", 7), "1 2 0 0");
  EXPECT_EQ(attributes("cpu_atom/cpu-cycles/", 4), "a 3c 0 0");
  EXPECT_EQ(attributes("cpu_atom/cpu-cycles/", 3), "not on this CPU");
}

// perf prints and takes this name, though sysfs has only "cpu-cycles".
TEST_F(Events, AHybridPmuTakesTheGenericNameForCycles) {
  add_hybrid_pmus();
  EXPECT_THAT(attributes("cpu_atom/cycles/", 4), testing::AnyOf("a 3c 0 0", "0 a00000000 0 0"));
}

TEST_F(Events, Arm64IsNotToldItsPmu) {
  add_pmu("armv8_cortex_a55", {{"type", "8"}, {"cpus", "0-3"}});
  add_pmu("armv8_cortex_a76", {{"type", "9"}, {"cpus", "4-7"}});
  EXPECT_EQ(attributes("instructions", 4), "0 1 0 0");
  EXPECT_EQ(place_of(host, core_pmus(host), 4).type, "armv8_cortex_a76");
}

}  // namespace
}  // namespace corebusy
