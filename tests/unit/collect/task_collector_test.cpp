#include <gmock/gmock.h>

#include "collect/fake_kernel.hpp"
#include "model/formulas.hpp"

namespace corebusy {
namespace {

using Kind = Account::Kind;

std::map<Kind, double> milliseconds_by_kind(const FakeRun& fake) {
  std::map<Kind, double> times;
  for (const Account& account : fake.accounts)
    times[account.kind] += usage_of(account.activity, {.tsc_mhz = 2000}, fake.run).cpu_ns / ms;
  return times;
}

TEST(TaskCollector, WhatTheKernelBillsToNobodyHasRowsOfItsOwn) {
  FakeRun fake(1);
  fake.kernel.charge({.pid = 7}, 400 * ms, 400 * ms, 300 * ms);
  fake.kernel.charge({.pid = CB_IDLE_PID}, 600 * ms, 50 * ms, 0);
  fake.collect();
  EXPECT_EQ(
      milliseconds_by_kind(fake),
      (std::map<Kind, double>{{Kind::Task, 300}, {Kind::IdleTask, 50}, {Kind::Interrupts, 100}}));
  for (const Account& account : fake.accounts)
    EXPECT_EQ(usage_of(account.activity, {.tsc_mhz = 2000}, fake.run).freq_mhz(), 3000);
}

TEST(TaskCollector, WakeUpsThatATaskIsBilledForAreTakenFromTheIdleTask) {
  FakeRun fake(1);
  fake.kernel.charge({.pid = 7}, 100 * ms, 100 * ms, 130 * ms);
  fake.kernel.charge({.pid = CB_IDLE_PID}, 900 * ms, 50 * ms, 0);
  fake.collect();
  EXPECT_EQ(milliseconds_by_kind(fake),
            (std::map<Kind, double>{{Kind::Task, 130}, {Kind::IdleTask, 20}}));
}

TEST(TaskCollector, AFilterLeavesOutWhatBelongsToNoTask) {
  FakeRun fake(1);
  fake.kernel.configuration.settings.filter_tasks = true;
  fake.kernel.charge({.pid = 7}, 400 * ms, 400 * ms, 300 * ms);
  fake.collect();
  EXPECT_EQ(milliseconds_by_kind(fake), (std::map<Kind, double>{{Kind::Task, 300}}));
}

TEST(TaskCollector, CutsOfOneNameAreSummedAndWaitForTheirOwnWindow) {
  FakeRun fake(1);
  fake.kernel.configuration.settings.filter_tasks = true;
  cb_cut_record cut{.key = {.pid = 7, .comm = "before"}, .row = {.last_ns = 1}};
  cut.row.sums.clocks[CB_SPAN] = cut.row.sums.clocks[CB_BILLED] = 5 * ms;
  for (const int bank : {0, 0, 1}) {
    cut.header.bank = bank;
    fake.tasks.note(cut);
  }
  for (const double expected : {10, 5}) {
    fake.kernel.run(0, 1000 * ms, 500 * ms);
    fake.collect();
    EXPECT_EQ(fake.accounts.size(), 1);
    EXPECT_EQ(milliseconds_by_kind(fake)[Kind::Task], expected);
  }
}

TEST(TaskCollector, OverflowKeepsItsTimeAndIsCountedOnce) {
  FakeRun fake(1);
  cb_task_cpu& tasks = fake.kernel.cpus[0].tasks;
  tasks.keyless[0].last_ns = 1;
  tasks.keyless[0].sums.clocks[CB_SPAN] = tasks.keyless[0].sums.clocks[CB_BILLED] = 5 * ms;
  tasks.overflowed = 3;
  EXPECT_EQ(fake.collect().lost.keys, 3);
  EXPECT_EQ(milliseconds_by_kind(fake)[Kind::Overflow], 5);
  EXPECT_EQ(fake.collect().lost.keys, 0);
  fake.collect();
  EXPECT_EQ(milliseconds_by_kind(fake)[Kind::Overflow], 0);
}

TEST(TaskCollector, AsksForADrainWhenAQuarterOfTheRowsIsTaken) {
  FakeRun fake(2);
  fake.kernel.cpus[0].tasks.new_rows = 20;
  EXPECT_FALSE(fake.tasks.is_filling_up());
  fake.kernel.cpus[1].tasks.new_rows = 5;
  EXPECT_TRUE(fake.tasks.is_filling_up());
  fake.collect();
  EXPECT_FALSE(fake.tasks.is_filling_up());
}

TEST(TaskCollector, ThreadsThatCouldNotBeFollowedAreAWarningOnlyIfTimeIsMissing) {
  for (const bool has_types : {true, false}) {
    FakeRun fake(1);
    fake.kernel.configuration.settings.filter_tasks = true;
    fake.kernel.configuration.settings.has_kernel_types = has_types;
    fake.kernel.shared.unlisted_threads = 9;
    EXPECT_EQ(fake.collect().unavailable.at(0).is_warning, !has_types);
    EXPECT_TRUE(fake.collect().unavailable.empty());
  }
}

TEST(TaskCollector, WithoutCounterTimesTasksGetTheRunningShareOfTheWindow) {
  FakeRun fake(1);
  fake.kernel.configuration.settings.has_counter_times = false;
  fake.kernel.charge({.pid = 7}, 1000 * ms, 1000 * ms, 1000 * ms);
  fake.kernel.event_times = {0, 1000 * ms, 500 * ms};
  fake.collect();
  EXPECT_EQ(usage_of(fake.accounts.at(0).activity, {}, fake.run).events.at(0).count(), 2'000'000);
}

}  // namespace
}  // namespace corebusy
