#include <gmock/gmock.h>

#include "collect/fake_kernel.hpp"
#include "model/formulas.hpp"

namespace corebusy {
namespace {

using testing::DoubleNear;
using testing::ElementsAre;
using testing::Optional;

Usage first_cpu(FakeRun& fake) { return usage_of(fake.collect().cpus.at(0), fake.run); }

TEST(CpuCollector, GivesTheThreeFiguresWithoutAnIdleClock) {
  FakeRun fake(1);
  fake.kernel.run(0, 1000 * ms, 250 * ms, 3000);
  const Usage usage = first_cpu(fake);
  EXPECT_EQ(usage.freq_mhz(), 3000);
  EXPECT_EQ(usage.cpu_percent(), 25);
  EXPECT_EQ(usage.core_busy_percent(), 150);
  EXPECT_EQ(usage.nominal_mhz(), 2000);
}

TEST(CpuCollector, ANearlyIdleCpuIsNotTakenForAStalledCounter) {
  FakeRun fake(1);
  fake.kernel.run(0, 1000 * ms, 10'000);
  const Usage usage = first_cpu(fake);
  EXPECT_EQ(usage.freq_mhz(), 3000);
  EXPECT_EQ(usage.stalled_roles, 0);
}

TEST(CpuCollector, AnMperfThatStopsGivesNoLoadRatherThanZero) {
  FakeRun fake(1);
  fake.kernel.run(0, 1000 * ms, 0);
  const Usage usage = first_cpu(fake);
  EXPECT_EQ(usage.cpu_percent(), std::nullopt);
  EXPECT_NE(usage.stalled_roles & 1 << Mperf, 0);
}

TEST(CpuCollector, ACounterThatWrapsGivesTheRightDifference) {
  FakeRun fake(1);
  fake.kernel.cpus[0].now.counters[FakeKernel::AperfSlot].value = -1000;
  fake.collect();
  fake.kernel.run(0, 1000 * ms, 500 * ms);
  EXPECT_EQ(first_cpu(fake).freq_mhz(), 3000);
}

TEST(CpuCollector, ACounterThatFallsIsUnknownForOneWindow) {
  FakeRun fake(1);
  fake.kernel.run(0, 1000 * ms, 500 * ms);
  fake.collect();
  fake.kernel.cpus[0].now.counters[FakeKernel::EventSlot].value = 0;
  fake.kernel.run(0, 1000 * ms, 100 * ms);
  EXPECT_EQ(first_cpu(fake).events.at(0).count(), std::nullopt);
  fake.kernel.run(0, 1000 * ms, 100 * ms);
  EXPECT_EQ(first_cpu(fake).events.at(0).count(), 100'000);
}

TEST(CpuCollector, OnlyTheRoleThatFailedIsOpenedAnewAndItsNewCountIsABaseline) {
  FakeRun fake(2);
  FakeKernel::Cpu& cpu = fake.kernel.cpus[0];
  cpu.now.failed = 1 << FakeKernel::AperfSlot;
  fake.kernel.run(0, 1000 * ms, 500 * ms);
  EXPECT_EQ(fake.collect().lost.reads, 1);
  EXPECT_THAT(cpu.reopened_slots, ElementsAre(FakeKernel::AperfSlot));
  EXPECT_THAT(fake.kernel.cpus[1].reopened_slots, ElementsAre());
  cpu.now.failed = 0;
  fake.kernel.run(0, 1000 * ms, 500 * ms);
  EXPECT_EQ(first_cpu(fake).freq_mhz(), std::nullopt);
  fake.kernel.run(0, 1000 * ms, 500 * ms);
  EXPECT_EQ(first_cpu(fake).freq_mhz(), 3000);
}

TEST(CpuCollector, AMultiplexedCountIsScaledWhoeverReadsItsTimes) {
  for (const bool in_bpf : {true, false}) {
    FakeRun fake(1);
    fake.kernel.configuration.settings.has_counter_times = in_bpf;
    fake.kernel.run(0, 1000 * ms, 1000 * ms);
    if (in_bpf) fake.kernel.cpus[0].now.counters[FakeKernel::EventSlot].stopped_ns = 750 * ms;
    if (!in_bpf) fake.kernel.event_times = {0, 1000 * ms, 250 * ms};
    EXPECT_EQ(first_cpu(fake).events.at(0).count(), 4'000'000);
  }
}

TEST(CpuCollector, ACpuThatLeftAndCameBackIsPartialOnceAndGetsNewEvents) {
  FakeRun fake(2);
  fake.kernel.cpus[1].events_are_dead = true;
  for (const int cpu : {0, 1}) fake.kernel.run(cpu, 1000 * ms, 500 * ms);
  const Window first = fake.collect();
  EXPECT_FALSE(first.cpus.at(0).partial);
  EXPECT_TRUE(first.cpus.at(1).partial);
  EXPECT_THAT(fake.cpus.changed(), ElementsAre(1));
  EXPECT_EQ(fake.kernel.cpus[1].reopened, 1);
  for (const int cpu : {0, 1}) fake.kernel.run(cpu, 1000 * ms, 500 * ms);
  EXPECT_EQ(usage_of(fake.collect().cpus.at(1), fake.run).cpu_percent(), 50);
}

TEST(CpuCollector, AnOfflineCpuIsPartialOnceAndThenLeftOut) {
  FakeRun fake(2);
  fake.kernel.cpus[1].is_online = false;
  fake.kernel.run(0, 1000 * ms, 500 * ms);
  EXPECT_TRUE(fake.collect().cpus.at(1).partial);
  fake.kernel.run(0, 1000 * ms, 500 * ms);
  const Window second = fake.collect();
  EXPECT_EQ(second.cpus.size(), 1);
  EXPECT_EQ(second.duration_ns, 1000 * ms);
}

TEST(CpuCollector, AWindowLastsAsLongAsItsCpusDoOnAverage) {
  FakeRun fake(2);
  fake.kernel.run(0, 3 * ms, 3 * ms);
  fake.kernel.run(1, 1 * ms, 1 * ms);
  EXPECT_EQ(fake.collect().duration_ns, 2 * ms);
}

TEST(CpuCollector, TheNominalRateIsSteadyThoughOneShortWindowIsSkewed) {
  FakeRun fake(1);
  fake.kernel.run(0, 1000 * ms, 500 * ms);
  fake.collect();
  fake.kernel.run(0, 1 * ms, 1 * ms);
  fake.kernel.cpus[0].now.counters[FakeKernel::TscSlot].value += 40'000;
  EXPECT_THAT(first_cpu(fake).nominal_mhz(), Optional(DoubleNear(2000, 0.1)));
}

TEST(CpuCollector, AnEdgeThatIsHeldUpBetweenItsReadsLeavesTheNominalRateAlone) {
  // After the clock, the counters are read 1 ms late.
  for (int late_edge = 0; late_edge < 4; late_edge++) {
    FakeRun fake(1);
    for (int edge = 1; edge < 6; edge++) {
      cb_reading sums = FakeKernel::growth_in(
          10 * ms + (edge == late_edge) * ms - (edge == late_edge + 1) * ms, ms, 3000);
      sums.clocks[CB_SPAN] = 10 * ms;
      fake.kernel.run(0, sums);
      const Figure mhz = first_cpu(fake).nominal_mhz();
      // A first window has nothing to go by but itself.
      if (edge > 1 || late_edge > 1) {
        EXPECT_THAT(mhz, Optional(DoubleNear(2000, 0.1))) << late_edge << " " << edge;
      }
    }
  }
}

TEST(CpuCollector, AMoveInterruptsOnlyTheTasksThatWereRunningHoweverBriefly) {
  FakeRun fake(3);
  const auto set_running = [&](int cpu, uint64_t task, uint64_t generation) {
    cb_task_cpu& tasks = fake.kernel.cpus[cpu].tasks;
    tasks.idle_task = 1;
    tasks.running_task = task;
    tasks.marks[0] = {.generation = generation, .reading = fake.kernel.cpus[cpu].now};
  };
  fake.kernel.shared.generation = 8;
  set_running(0, 1, 7);
  set_running(1, 2, 7);
  set_running(2, 2, 8);
  fake.cpus.settle_outdated_slices();
  EXPECT_THAT((std::array{fake.kernel.cpus[0].settled, fake.kernel.cpus[1].settled,
                          fake.kernel.cpus[2].settled}),
              ElementsAre(0, 1, 0));
}

}  // namespace
}  // namespace corebusy
