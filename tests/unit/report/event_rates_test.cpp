#include <gmock/gmock.h>

#include "shown.hpp"

namespace corebusy {
namespace {

using testing::HasSubstr;

const Run default_events{.events = {"cpu-clock", "context-switches", "cpu-migrations",
                                    "page-faults", "cycles", "stalled-cycles-frontend",
                                    "stalled-cycles-backend", "instructions", "branches",
                                    "branch-misses"}};

// 8,003.20 ms of cpu-clock in 2.001743706 s.
Window four_cpus_for_two_seconds() {
  constexpr uint64_t each_ns = 2'000'800'000;
  constexpr std::array<uint64_t, 10> counts{
      4 * each_ns,    9768,           164,           74'146,        19'008'796'806,
      14'789'443'853, 11'867'812'064, 9'898'252'603, 2'063'251'998, 86'941'704};
  Window window = window_of({});
  window.duration_ns = window.elapsed_ns = 2'001'743'706;
  for (int id = 0; id < 4; id++) {
    CpuWindow& cpu = window.cpus.emplace_back(cpu_with(id, running(2375, 1, intel, each_ns)));
    for (const uint64_t count : counts) {
      cpu.activity.events.push_back(counted((count + id) / 4, each_ns));
    }
  }
  return window;
}

Window counting(std::vector<Count> events) {
  Window window = window_of({cpu_with(0, running(1000, 1))});
  window.cpus[0].activity.events = std::move(events);
  return window;
}

TEST(EventRates, TheTableDigitForDigit) {
  EXPECT_THAT(Shown(default_events, stat_by(""), {four_cpus_for_two_seconds()}).text(),
              HasSubstr(R"(
 8,003.20 msec  cpu-clock                  3.998 CPUs utilized
         9,768  context-switches           1.221 K/cpu-sec
           164  cpu-migrations            20.492 /cpu-sec
        74,146  page-faults                9.265 K/cpu-sec
19,008,796,806  cycles                     2.375 GHz
14,789,443,853  stalled-cycles-frontend    77.80% frontend cycles idle
11,867,812,064  stalled-cycles-backend     62.43% backend cycles idle
 9,898,252,603  instructions                0.52 insn per cycle
                                            1.49 stalled cycles per insn
 2,063,251,998  branches                 257.803 M/cpu-sec
    86,941,704  branch-misses               4.21% of all branches
)"));
}

TEST(EventRates, SeparatedAsPerfDoes) {
  const ViewOptions options = stat_by("", {.format = &separated_format, .separator = ","});
  EXPECT_EQ(Shown(default_events, options, {four_cpus_for_two_seconds()}).text(),
            R"(8003.20,msec,cpu-clock,8003200000,100.00,3.998,CPUs utilized
9768,,context-switches,8003200000,100.00,1.221,K/sec
164,,cpu-migrations,8003200000,100.00,20.492,/sec
74146,,page-faults,8003200000,100.00,9.265,K/sec
19008796806,,cycles,8003200000,100.00,2.375,GHz
14789443853,,stalled-cycles-frontend,8003200000,100.00,77.80,frontend cycles idle
11867812064,,stalled-cycles-backend,8003200000,100.00,62.43,backend cycles idle
9898252603,,instructions,8003200000,100.00,0.52,insn per cycle
2063251998,,branches,8003200000,100.00,257.803,M/sec
86941704,,branch-misses,8003200000,100.00,4.21,of all branches
)");
}

TEST(EventRates, SeparatedRowsStartWithTheTimeAndPlace) {
  Window window = counting({counted(5)});
  window.cpus.push_back(cpu_with(1, window.cpus[0].activity));
  window.tasks = {{task_named(7, "app", "/a"), -1, window.cpus[0].activity}};
  const auto by = [&](const char* key) {
    const ViewOptions options{.format = &separated_format, .separator = ";", .periodic = true};
    return Shown({.events = {"page-faults"}}, stat_by(key, options), {window}).text();
  };
  EXPECT_THAT(
      by("cpu"),
      testing::EndsWith("\n     1.000000000;CPU1;5;;page-faults;1000000000;100.00;5.000;/sec\n"));
  EXPECT_EQ(by("core"),
            "     1.000000000;S0-D0-C0;2;10;;page-faults;2000000000;100.00;5.000;/sec\n");
  EXPECT_EQ(by("cgroup"), "     1.000000000;5;;page-faults;/a;1000000000;100.00;5.000;/sec\n");
}

TEST(EventRates, ThePrefixStepsAbove1000) {
  for (const auto& [count, shown] :
       std::map<uint64_t, std::string>{{0, " 0.000 /cpu-sec"},
                                       {1000, "1000.000 /cpu-sec"},
                                       {1001, "1.001 K/cpu-sec"},
                                       {1'001'000, "1.001 M/cpu-sec"},
                                       {1'001'000'000, "1.001 G/cpu-sec"},
                                       {5'000'000'000'000, "5000.000 G/cpu-sec"}}) {
    EXPECT_THAT(Shown({.events = {"branches"}}, stat_by(""), {counting({counted(count)})}).text(),
                HasSubstr(shown));
  }
}

TEST(EventRates, EachWindowIsScaledByItsOwnRunningShare) {
  const corebusy::Run run{.events = {"cycles", "instructions"}};
  const auto share = [](uint64_t true_count, uint64_t parts) {
    return Count{true_count / parts, second_ns, second_ns / parts};
  };
  const Window slow = counting({share(1'000'000'000, 2), share(1'000'000'000, 4)});
  const Window fast = counting({share(3'000'000'000, 10), share(3'000'000'000, 1)});
  const Shown first(run, stat_by(""), {slow});
  EXPECT_EQ(first.total("cycles instructions insn_per_cycle"), "1000000000 1000000000 1");
  EXPECT_THAT(first.text(), testing::ContainsRegex("cycles .*\\(50.00%\\)\n.*\\(25.00%\\)\n"));
  EXPECT_EQ(Shown(run, stat_by(""), {slow, fast}).total("cycles instructions insn_per_cycle"),
            "4000000000 4000000000 1");
}

TEST(EventRates, ARatioNeedsEventsWithTheSameModifiers) {
  const Window window = counting({counted(800'000'000), counted(400'000'000)});
  const auto ipc = [&](const Lines& events) {
    return Shown({.events = events}, stat_by(""), {window}).total("insn_per_cycle");
  };
  EXPECT_EQ(ipc({"cycles:u", "instructions:u"}), "0.5");
  EXPECT_EQ(ipc({"cycles", "instructions:u"}), "-");
}

TEST(EventRates, AbsentStarvedAndImplausibleCountsAreUnknown) {
  const Shown shown({.events = {"branches", "instructions", "cycles"}, .events_chosen = true},
                    stat_by("", {.format = &separated_format, .separator = ","}),
                    {counting({{0, 0, 0}, {0, second_ns, 0}, counted(395)})});
  EXPECT_EQ(shown.total("branches instructions cycles insn_per_cycle"), "- - - -");
  EXPECT_EQ(shown.text(),
            "<not supported>,,branches,0,100.00,,\n<not counted>,,instructions,0,0.00,,\n"
            "<not counted>,,cycles,0,0.00,,\n");
  EXPECT_THAT(shown.why_unavailable("instructions"), HasSubstr("watchdog"));
}

TEST(EventRates, TheDefaultTableFits80Columns) {
  corebusy::Run run = default_events;
  run.nmis_observed = true;
  const std::string text = Shown(run, stat_by(""), {four_cpus_for_two_seconds()}).text();
  for (const std::string_view line : split(text, "\n")) EXPECT_LE(line.size(), 80) << line;
}

}  // namespace
}  // namespace corebusy
