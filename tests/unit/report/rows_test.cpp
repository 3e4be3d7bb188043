// Grouping, ordering, cutting and comparing rows.
#include <gmock/gmock.h>

#include "errors.hpp"
#include "model/cgroup_names.hpp"
#include "report/compare.hpp"
#include "report/repeats.hpp"
#include "shown.hpp"

namespace corebusy {
namespace {

Window four_clocks() {
  return window_of({cpu_with(0, running(1000, 0.25)), cpu_with(1, running(3000, 0)),
                    cpu_with(2, running(2000, 0.75)), cpu_with(3, running(4000, 0.5))});
}

Window some_tasks() {
  Window window = four_clocks();
  Task thread = task_named(10, "server", "/a");
  thread.tid = 11;
  thread.comm = "worker";
  Task successor = task_named(20, "job", "/b");
  successor.process_start_ns = successor.thread_start_ns = 2;
  window.tasks = {
      ran(task_named(10, "server", "/a"), 1000, 400'000'000), ran(thread, 4000, 800'000'000),
      ran(task_named(20, "job", "/b"), 2000, 200'000'000), ran(successor, 2000, 100'000'000)};
  return window;
}

TEST(Rows, ForTasks100PercentIsOneCpuAndAReusedPidIsAnotherRow) {
  const auto by = [](const char* key, const char* fields) {
    const Shown shown({}, stat_by(key), {some_tasks()});
    EXPECT_EQ(shown.total("cpu_percent freq_mhz"), "150 2800") << key;
    return shown.rows(fields);
  };
  EXPECT_EQ(by("process", "pid comm cpu_percent freq_mhz"),
            (Lines{"10 server 120 3000", "20 job 20 2000", "20 job 10 2000"}));
  EXPECT_EQ(by("thread", "tid comm"), (Lines{"11 worker", "10 server", "20 job", "20 job"}));
  EXPECT_EQ(by("comm", "comm cpu_percent"), (Lines{"worker 80", "server 40", "job 30"}));
  EXPECT_EQ(by("cgroup", "cgroup cpu_percent"), (Lines{"/a 120", "/b 30"}));
}

TEST(Rows, UnknownSortsLastEitherWay) {
  const auto by = [](const char* sort) {
    return Shown({}, stat_by("", {.sort = sort}), {four_clocks()}).rows("cpu");
  };
  EXPECT_EQ(by("freq_mhz"), (Lines{"3", "2", "0", "1"}));
  EXPECT_EQ(by("FREQ MHz:asc"), (Lines{"0", "2", "3", "1"}));
  EXPECT_EQ(by("cpu:desc"), (Lines{"3", "2", "1", "0"}));
  EXPECT_THAT(error_of([&] { by("speed"); }),
              testing::MatchesRegex("usage: .*'speed'.*freq_mhz.*"));
}

TEST(Rows, TopSumsTheRestInOther) {
  EXPECT_EQ(Shown({}, stat_by("", {.top = 1}), {four_clocks()}).rows("cpu cpu_percent freq_mhz"),
            (Lines{"2 75 2000", "[other] 25 3000"}));
  EXPECT_EQ(Shown({}, stat_by("comm", {.top = 1}), {some_tasks()}).rows("comm cpu_percent"),
            (Lines{"worker 80", "[other] 70"}));
  EXPECT_EQ(Shown({}, stat_by("comm", {.top = 3}), {some_tasks()}).rows("comm").back(), "job");
}

TEST(Rows, RepeatedRunsShowTheirMeanAndItsStandardError) {
  const corebusy::Run run{.subject = "app"};
  const ViewOptions options = stat_by("comm");
  Repeats repeats(run, options);
  std::vector<Window> windows;
  for (const uint64_t ns : {90'000'000, 100'000'000, 110'000'000}) {
    Window& window = windows.emplace_back(four_clocks());
    window.tasks = {ran(task_named(7, "app"), 3000, ns)};
    window.command = {.elapsed_ns = second_ns};
    repeats.add(window);
  }
  EXPECT_EQ(Shown(run, options, windows).total("cpu_time_s cpu_percent"), "0.1 10");
  EXPECT_NEAR(repeats.spread().value().cpu_time.value(), 10 / std::sqrt(3), 1e-9);
  EXPECT_EQ(repeats.spread().value().elapsed, 0);
}

TEST(Rows, APidOfRepeatedRunsIsTheMeanOfTheRunsThatItRanIn) {
  std::vector<Window> windows;
  for (int run = 1; run <= 4; run++) {
    for (const bool is_last : {false, true}) {
      Window& window = windows.emplace_back(four_clocks());
      window.tasks = {ran(task_named(10 + run, "app"), 3000, run * 100'000'000),
                      ran(task_named(1, "daemon"), 3000, 10'000'000)};
      if (is_last) window.command = {.elapsed_ns = 2 * second_ns};
    }
  }
  for (const char* key : {"process", "thread"}) {
    const Shown shown({}, stat_by(key), windows);
    EXPECT_EQ(shown.rows("pid cpu_time_s cpu_percent"),
              (Lines{"14 0.8 40", "13 0.6 30", "12 0.4 20", "11 0.2 10", "1 0.02 1"}));
    EXPECT_EQ(shown.total("cpu_time_s cpu_percent"), "0.52 26");
  }
  EXPECT_EQ(Shown({}, stat_by("process", {.top = 1}), windows).rows("cpu_time_s cpu_percent"),
            (Lines{"0.8 40", "0.32 16"}));
  EXPECT_EQ(Shown({}, stat_by("comm"), windows).rows("cpu_time_s"), (Lines{"0.5", "0.02"}));
}

TEST(Compare, ShowsBothSidesAndTheSecondLessTheFirst) {
  const Shown a({}, stat_by(""), {window_of({cpu_with(0, running(3000, 0.5))})});
  const Shown b({}, stat_by(""), {window_of({cpu_with(0, running(2200, 0.75))})});
  const Report both = compare(a.report, b.report);
  EXPECT_EQ(lines_of(both, "cpu freq_mhz_a freq_mhz_b freq_mhz_diff cpu_percent_diff"),
            Lines{"0 3000 2200 -800 25"});
  EXPECT_THAT(render(both, {}), testing::ContainsRegex("3000 +2200 +-800 +50.0 +75.0 +\\+25.0"));
}

TEST(Compare, ACpuThatOneSideLacksIsUnknownThere) {
  const Shown a({}, stat_by(""), {window_of({cpu_with(0, running(3000, 0.5))})});
  const Shown b({}, stat_by(""), {window_of({cpu_with(1, running(2200, 0.75))})});
  const Report both = compare(a.report, b.report);
  EXPECT_EQ(lines_of(both, "cpu freq_mhz_a freq_mhz_b freq_mhz_diff"),
            (Lines{"0 3000 - -", "1 - 2200 -"}));
  EXPECT_EQ(lines_of(both, "cpu cpu_time_s_a cpu_time_s_b"), (Lines{"0 0.5 -", "1 - 0.75"}));
}

TEST(Compare, SymbolsAreOrderedByTheirChangeAndCutTogether) {
  const auto spending = [](const std::map<std::string, uint64_t>& percents) {
    Window window = four_clocks();
    std::vector<Frame> frames;
    frames.reserve(percents.size());
    for (const auto& [symbol, percent] : percents) frames.push_back({"app", symbol, false, true});
    window.tables = tables_of(frames);
    for (uint32_t frame = 0; const auto& [symbol, percent] : percents)
      add_samples(window, task_named(7, "app"), {frame++}, 3000, percent * 10'000'000);
    return window;
  };
  const ViewOptions options = view_by(View::Profile, "symbol", {.format = &csv_format, .top = 2});
  const corebusy::Run run;
  Tally a(run, options);
  Tally b(run, options);
  a.add(spending({{"parse", 60}, {"copy", 30}, {"log", 10}}));
  b.add(spending({{"parse", 15}, {"copy", 5}, {"spin", 80}}));
  Report both = compare(a.report(), b.report());
  cut_rows(both);
  EXPECT_EQ(lines_of(both, "symbol overhead_percent_a overhead_percent_b overhead_percent_diff"),
            (Lines{"spin 0 80 80", "parse 60 15 -45", "[other] 40 5 -35"}));
}

TEST(CgroupNames, ContainersPodsAndUnits) {
  const std::string id = "0123456789ab" + std::string(52, 'f');
  for (const auto& [path, name] : std::map<std::string, std::string>{
           {"/", ""},
           {"/system.slice", ""},
           {"/podcasts/tripod", ""},
           {"/docker/" + id.substr(1), ""},
           {"/system.slice/ssh.service", "ssh.service"},
           {"/user.slice/user@1000.service/app.slice/editor.scope", "editor.scope"},
           {"/docker/" + id, "docker:0123456789ab"},
           {"/system.slice/docker-" + id + ".scope/init.scope", "docker:0123456789ab"},
           {"/machine.slice/libpod-" + id + ".scope/container", "podman:0123456789ab"},
           {"/lxc.payload.web/system.slice/cron.service", "lxc:web"},
           {"/kubepods/burstable/pod1a2b3c4d-0000-1111-2222-333344445555", "pod:1a2b3c4d"},
           {"/kubepods.slice/kubepods-pod1a2b3c4d_0000_1111_2222_333344445555.slice/"
            "cri-containerd-" +
                id + ".scope",
            "pod:1a2b3c4d/containerd:0123456789ab"}}) {
    EXPECT_EQ(short_cgroup_name(path), name) << path;
  }
}

TEST(CgroupNames, TablesStartAPathAtItsContainer) {
  const std::string path = "/system.slice/docker-" + std::string(64, 'f') + ".scope/init.scope";
  Window window = window_of({cpu_with(0, running(3000, 1))});
  window.tasks = {ran(task_named(7, "app", path), 3000, 2000),
                  ran(task_named(8, "sshd", "/system.slice/ssh.service"), 3000, 1000)};
  const auto shown = [&](ViewOptions options) {
    return Shown({}, stat_by("cgroup", std::move(options)), {window}).rows("cgroup");
  };
  EXPECT_EQ(shown({}), (Lines{"docker:ffffffffffff/init.scope", "/system.slice/ssh.service"}));
  EXPECT_EQ(shown({.columns = {"+cgroup"}}).front(), path);
  EXPECT_EQ(shown({.format = &json_format}).front(), path);
}

TEST(Rows, ThoseBeyondAReportsLimitGoToACountedOverflowRow) {
  Window window = window_of({cpu_with(0, running(3000, 1))});
  for (int pid = 1; pid <= 5; pid++)
    window.tasks.push_back(ran(task_named(pid, "app"), 3000, 100'000'000));
  const corebusy::Run run;
  const ViewOptions options = stat_by("process");
  Tally tally(run, options, {.rows = 3});
  tally.add(window);
  Report report = tally.report();
  sort_rows(report);
  EXPECT_EQ(lines_of(report, "comm cpu_time_s"),
            (Lines{"[overflow] 0.2", "app 0.1", "app 0.1", "app 0.1"}));
  EXPECT_EQ(line_of(report, report.total, "cpu_time_s"), "0.5");
  EXPECT_EQ(report.period.lost.keys, 2);
  EXPECT_EQ(std::ranges::count(report.period.unavailable, "further rows", &Note::subject), 1);
}

TEST(Rows, StealIsShownOnlyForTheTimeThatItWasReadOver) {
  const auto steal = [](const corebusy::Run& run, uint64_t span_ns) {
    Window window = window_of({cpu_with(0, running(3000, 1))});
    window.cpus[0].steal_ns = span_ns / 4;
    window.cpus[0].steal_span_ns = span_ns;
    const Shown shown(run, stat_by("cpu"), {window});
    return shown.total("steal_percent") + shown.why_unavailable("steal_percent").substr(0, 10);
  };
  EXPECT_EQ(steal({}, second_ns), "25");
  EXPECT_EQ(steal({.subject = "command"}, second_ns), "25");
  EXPECT_EQ(steal({}, 5 * second_ns), "-too coarse");
}

}  // namespace
}  // namespace corebusy
