// The three figures, from each source.
#include <gmock/gmock.h>

#include "shown.hpp"

namespace corebusy {
namespace {

using testing::HasSubstr;
using testing::Not;

constexpr std::string_view three_figures = "freq_mhz cpu_percent core_busy_percent";

std::string figures_and_sources(const std::vector<CpuWindow>& cpus) {
  const Shown shown({}, stat_by(""), {window_of(cpus)});
  const Usage& usage = shown.report.total.usage;
  return fmt::format("{} from {}, {}, {}", shown.total(three_figures),
                     source_names(usage.freq_sources), source_names(usage.cpu_sources),
                     source_names(usage.core_busy_sources));
}

// Every source tells another story, so the figure shows which one was believed.
CpuWindow with_only(const std::vector<Role>& roles, bool has_probe = true) {
  const std::array<uint64_t, 5> millions{1500, 1000, 2000, 1120, 800};
  Activity activity{.span_ns = second_ns, .busy_ns = 600'000'000};
  for (const Role role : roles) activity.roles[role] = counted(millions[role] * 1'000'000);
  if (has_probe) std::tie(activity.probe_cycles, activity.probe_ns) = std::pair(3300, 1000);
  return cpu_with(0, activity);
}

TEST(Sources, Intel) {
  EXPECT_EQ(figures_and_sources({with_only(intel)}), "3000 50 140 from cycles, ref-cycles, aperf");
}

TEST(Sources, IntelGuestWithoutAperf) {
  EXPECT_EQ(figures_and_sources({with_only({Cycles, RefCycles, Tsc})}),
            "3000 50 150 from cycles, ref-cycles, cycles");
}

TEST(Sources, AmdWithoutRefCycles) {
  EXPECT_EQ(figures_and_sources({with_only({Cycles, Tsc, Aperf, Mperf})}),
            "2800 40 140 from aperf, mperf, aperf");
}

TEST(Sources, CyclesAlone) {
  EXPECT_EQ(figures_and_sources({with_only({Cycles, Tsc})}),
            "2500 60 125 from cycles-time, sched, cycles-time");
}

TEST(Sources, WithoutTscTheNominalRateIsTheFirmwares) {
  CpuWindow cpu = with_only({Cycles});
  EXPECT_EQ(figures_and_sources({cpu}), "2500 60 - from cycles-time, sched, ");
  EXPECT_THAT(Shown({}, stat_by(""), {window_of({cpu})}).why_unavailable("core_busy_percent"),
              HasSubstr("nominal"));
  cpu.place.nominal_mhz = 1250;
  EXPECT_EQ(figures_and_sources({cpu}), "2500 60 200 from cycles-time, sched, cycles-time");
}

TEST(Sources, OnlyTheProbeIsMarkedAsAnEstimate) {
  EXPECT_EQ(figures_and_sources({with_only({Tsc})}), "3300 60 165 from probe, sched, probe");
  EXPECT_THAT(Shown({}, stat_by(""), {window_of({with_only({Tsc})})}).text(), HasSubstr("~3300"));
  EXPECT_THAT(Shown({}, stat_by(""), {window_of({with_only(intel)})}).text(), Not(HasSubstr("~")));
}

TEST(Sources, TheTscRateIsNeverAFreq) {
  const CpuWindow cpu = with_only({Tsc}, false);
  EXPECT_EQ(figures_and_sources({cpu}), "- 60 - from , sched, ");
  const auto in = [&](const Format* format) {
    const ViewOptions options{.format = format, .columns = {"freq_mhz", "cpu_percent"}};
    return Shown({}, stat_by("", options), {window_of({cpu})}).text();
  };
  EXPECT_EQ(in(&csv_format), "cpu,freq_mhz,cpu_percent\n0,,60.000\n");
  EXPECT_THAT(in(&json_format),
              HasSubstr(R"({"cpu": 0, "freq_mhz": null, "cpu_percent": 60.000})"));
  EXPECT_THAT(in(&table_format), testing::ContainsRegex("\n +0 +- +60.0\n"));
  EXPECT_THAT(in(&table_format), HasSubstr("Unavailable: freq_mhz"));
}

TEST(Sources, EachCpuChoosesItsOwn) {
  EXPECT_EQ(figures_and_sources({cpu_with(0, running(3000, 0.75)),
                                 cpu_with(1, running(1000, 0.25, {Tsc, Aperf, Mperf}))}),
            "2500 50 125 from cycles+aperf, ref-cycles+mperf, aperf");
}

TEST(Sources, CountersThatStallOrLeapAreLeftOut) {
  for (const Count broken :
       {Count{0, 0, 0}, Count{395, second_ns, second_ns}, Count{0, second_ns, second_ns},
        Count{0, second_ns, 0}, counted(11 * second_ns)}) {
    SCOPED_TRACE(fmt::format("{} {} {}", broken.value, broken.enabled_ns, broken.running_ns));
    CpuWindow cpu = with_only({Cycles, Tsc});
    cpu.activity.roles[RefCycles] = broken;
    EXPECT_EQ(figures_and_sources({cpu}), "2500 60 125 from cycles-time, sched, cycles-time");
    cpu.activity.roles[Cycles] = broken;
    EXPECT_EQ(figures_and_sources({cpu}), "3300 60 165 from probe, sched, probe");
    cpu.activity.roles[Tsc] = broken;
    EXPECT_EQ(figures_and_sources({cpu}), "3300 60 - from probe, sched, ");
  }
}

TEST(Sources, AStarvedGroupNamesTheWatchdog) {
  CpuWindow cpu = with_only({Tsc, Aperf, Mperf});
  EXPECT_THAT(Shown({}, stat_by(""), {window_of({cpu})}).text(), Not(HasSubstr("watchdog")));
  cpu.activity.roles[Cycles] = cpu.activity.roles[RefCycles] = {0, second_ns, 0};
  const Shown shown({}, stat_by(""), {window_of({cpu})});
  EXPECT_EQ(shown.total(three_figures), "2800 40 140");
  EXPECT_THAT(shown.text(), HasSubstr("cycles, ref-cycles"));
  EXPECT_THAT(shown.text(), HasSubstr("watchdog"));
}

TEST(Sources, MultiplexedCountersAreScaled) {
  CpuWindow cpu = with_only({Tsc});
  cpu.activity.roles[Cycles] = {750'000'000, second_ns, second_ns / 2};
  cpu.activity.roles[RefCycles] = {250'000'000, second_ns, second_ns / 4};
  EXPECT_EQ(figures_and_sources({cpu}), "3000 50 150 from cycles, ref-cycles, cycles");
}

TEST(Figures, FreqIsWhileBusyAndAnIdleCpuHasNone) {
  const Shown shown({}, stat_by(""),
                    {window_of({cpu_with(0, running(3000, 0.1)), cpu_with(1, running(800, 0))})});
  EXPECT_EQ(shown.rows("freq_mhz cpu_percent core_busy_percent"), (Lines{"3000 10 150", "- 0 -"}));
  EXPECT_EQ(shown.rows("avg_mhz")[0], "300");
  EXPECT_EQ(shown.total("freq_mhz avg_mhz cpu_percent"), "3000 150 5");
}

TEST(Figures, AreRatiosOfSumsOverWindows) {
  const Shown shown({}, stat_by(""),
                    {window_of({cpu_with(0, running(4000, 0.9))}),
                     window_of({cpu_with(0, running(1000, 0.1))}, 2)});
  EXPECT_EQ(shown.total(three_figures), "3700 50 185");
}

TEST(Figures, CpuPercentStopsAt100) {
  Activity skewed = running(3000, 1);
  skewed.roles[RefCycles].value += 1'000'000;
  EXPECT_EQ(Shown({}, stat_by(""), {window_of({cpu_with(0, skewed)})}).total("cpu_percent"), "100");
}

TEST(Figures, HybridCoresByTypeAndCore) {
  Window window = window_of({});
  for (int id = 0; id < 8; id++) {
    const bool is_big = id < 4;
    window.cpus.push_back({.place = {id, is_big ? id / 2 : id, 0, 0, 0, is_big ? "core" : "atom"},
                           .activity = is_big ? running(5000, 0.25) : running(3000, 0.75)});
  }
  const Shown by_type({}, stat_by("type"), {window});
  EXPECT_EQ(by_type.rows("type freq_mhz cpu_percent"), (Lines{"atom 3000 75", "core 5000 25"}));
  EXPECT_EQ(by_type.total(three_figures), "3500 50 175");
  EXPECT_EQ(Shown({}, stat_by("core"), {window}).rows("core cpu_percent cpu_time_s"),
            (Lines{"0 25 0.5", "1 25 0.5", "4 75 0.75", "5 75 0.75", "6 75 0.75", "7 75 0.75"}));
}

TEST(Figures, SparseCpusKeepTheirNumbersAndAnOfflineOneIsInNoAverage) {
  Window window = window_of({});
  for (const int id : {0, 1, 4, 5, 8, 9}) window.cpus.push_back(cpu_with(id, running(3000, 0.5)));
  window.cpus[3].partial = true;
  const Shown shown({}, stat_by(""), {window});
  EXPECT_EQ(
      shown.rows("cpu cpu_percent cpu_time_s partial"),
      (Lines{"0 50 0.5 0", "1 50 0.5 0", "4 50 0.5 0", "5 - - 1", "8 50 0.5 0", "9 50 0.5 0"}));
  EXPECT_EQ(shown.total("cpu_percent partial"), "50 1");
  EXPECT_THAT(shown.why_unavailable("CPU 5"), HasSubstr("offline or suspended"));
}

TEST(Figures, ASuspendedWindowIsLeftOutOfTheSummary) {
  Window suspended = window_of({cpu_with(0, running(9000, 0.01))}, 2);
  suspended.cpus[0].partial = true;
  const Window usual = window_of({cpu_with(0, running(3000, 0.5))});
  EXPECT_EQ(Shown({}, stat_by(""), {suspended}).total(three_figures), "- - -");
  EXPECT_EQ(Shown({}, stat_by(""), {usual, suspended, usual}).total(three_figures), "3000 50 150");
}

}  // namespace
}  // namespace corebusy
