// What a profile says about its samples: events, threads, other weights, gaps and losses.
#include <gmock/gmock.h>

#include "shown.hpp"

namespace corebusy {
namespace {

using testing::HasSubstr;
using testing::Not;

const Run on_cycles{.sample_event = "cycles", .sample_rate = 999};

// "compute" takes 750 ms in thread 7, and "touch" 250 ms in thread 8.
Window compute_and_touch() {
  Window window = window_of({cpu_with(0, running(2000, 1))});
  window.tables = tables_of({{"app", "compute", false, true},
                             {"app", "touch", false, true},
                             {"[unsampled]", "[unsampled]", false, true}});
  Task worker = task_named(7, "app");
  worker.tid = 8;
  worker.comm = "worker";
  add_samples(window, task_named(7, "app"), {0}, 2000, 750'000'000);
  add_samples(window, worker, {1}, 2000, 250'000'000);
  return window;
}

std::string profile_text(const Run& run, const std::vector<Window>& windows,
                         const Format& format = table_format, const char* keys = "") {
  const ViewOptions options{.format = &format, .stacks = format.draws_stacks};
  return Shown(run, view_by(View::Profile, keys, options), windows).text();
}

TEST(Sampling, RowsHaveCountsRatesIpcAndMissShares) {
  corebusy::Run run{.events = {"cycles", "instructions", "branches", "branch-misses"},
                    .events_chosen = true};
  Window window = compute_and_touch();
  window.code[0].activity.events = {counted(1.5e9), counted(3e9), counted(600), counted(6)};
  window.code[1].activity.events = {counted(5e8), counted(2.5e8), counted(100), counted(20)};
  const Shown shown(run, view_by(View::Profile, ""), {window});
  const char* fields = "branches branches_per_cpu_sec insn_per_cycle branch_miss_percent";
  EXPECT_EQ(shown.rows(fields), (Lines{"600 800 2 1", "100 400 0.5 20"}));
  EXPECT_EQ(shown.total(fields), "700 700 1.625 3.714");
  EXPECT_THAT(shown.text(), testing::ContainsRegex("IPC .*branches/cpu-sec .*BRANCH MISS%"));
  EXPECT_THAT(profile_text(run, {window}, json_format),
              HasSubstr(R"({"name": "branches", "count": 100, "per_cpu_sec": 400.000,)"));
  run.events_chosen = false;
  EXPECT_THAT(profile_text(run, {window}, csv_format), Not(HasSubstr("branch")));
}

TEST(Sampling, StatHasAMissShareOnlyWhereBothOfItsEventsAreCounted) {
  const corebusy::Run run{.events = {"cache-misses:u", "cache-references:u", "branch-misses"}};
  Window window = window_of({cpu_with(0, running(2000, 1)), cpu_with(1, running(2000, 1))});
  window.cpus[0].activity.events = {counted(5), counted(20), counted(1)};
  const Shown shown(run, stat_by(""), {window});
  EXPECT_EQ(shown.rows("cache_miss_percent"), (Lines{"25", "-"}));
  EXPECT_EQ(std::ranges::count(shown.report.all_columns, "branch_miss_percent", &Column::field), 0);
}

TEST(Sampling, RowsByThread) {
  for (const char* keys : {"tid", "thread", "tid,pid", "pid,comm,tid"}) {
    const Shown shown({}, view_by(View::Profile, keys), {compute_and_touch()});
    EXPECT_EQ(shown.rows("pid tid comm overhead_percent"), (Lines{"7 7 app 75", "7 8 worker 25"}));
    EXPECT_EQ(std::ranges::count(shown.report.columns, true, &Column::is_key), 3) << keys;
  }
  EXPECT_EQ(profile_text({}, {compute_and_touch()}, folded_format, "tid"),
            "app-7/7;compute 750000\nworker-7/8;touch 250000\n");
  EXPECT_EQ(Shown({}, view_by(View::Profile, "pid"), {compute_and_touch()}).rows("pid comm"),
            Lines{"7 app"});
}

TEST(Sampling, OnAnEventOverheadIsItsShareInEveryFormat) {
  const corebusy::Run run{.sample_event = "page-faults", .sample_on = "page-faults"};
  Window window = compute_and_touch();
  window.code[0].occurrences = 100;
  window.code[1].occurrences = 900;
  const Shown shown(run, view_by(View::Profile, "", {.stacks = true}), {window});
  EXPECT_EQ(shown.rows("symbol overhead_percent occurrences cpu_time_s"),
            (Lines{"[.] touch 90 900 -", "[.] compute 10 100 -"}));
  EXPECT_THAT(shown.text(), HasSubstr("1,000 samples of page-faults, 0 lost\n"
                                      "Overhead is the share of page-faults"));
  EXPECT_THAT(shown.text(), HasSubstr("90.00%  touch\n"));
  EXPECT_THAT(profile_text(run, {window}, json_format), HasSubstr(R"("sample_on": "page-faults")"));
  EXPECT_EQ(profile_text(run, {window}, folded_format), "app;compute 100\nworker;touch 900\n");
  EXPECT_THAT(folded_format.caveat(shown.report), HasSubstr("page-faults"));
  const std::string svg = profile_text(run, {window}, svg_format);
  EXPECT_THAT(svg, HasSubstr("Width is the count of page-faults"));
  EXPECT_THAT(svg, HasSubstr("width=\"90.0000%\" height=\"18\"><title>touch\nOverhead: 90.00%"));
}

TEST(Sampling, UnsampledTimeIsARowAndNotUnresolved) {
  Window window = compute_and_touch();
  CodeWindow& gap = add_samples(window, task_named(7, "app"), {2}, 0, second_ns);
  gap.samples = gap.interval_ns = 0;
  gap.activity = {};
  const Shown shown(on_cycles, view_by(View::Profile, ""), {window});
  EXPECT_EQ(shown.rows("symbol overhead_percent samples freq_mhz cpu_percent").front(),
            "[unsampled] 50 0 - -");
  EXPECT_THAT(shown.text(), HasSubstr("0 lost; 50.00% of the time is [unsampled]\n"));
  EXPECT_THAT(shown.text(), Not(HasSubstr("fewer than 10 samples")));
  EXPECT_THAT(profile_text(on_cycles, {window}, json_format),
              HasSubstr(R"("unresolved_percent": 0.000000, "unsampled_percent": 50.000000)"));
}

TEST(Sampling, SkippedAndThrottledSamplesAreCounted) {
  Window window = compute_and_touch();
  window.lost = {.skipped = 3, .throttled = 40};
  const std::vector<Window> windows(2, window);
  const std::string table = profile_text(on_cycles, windows);
  EXPECT_THAT(table, HasSubstr("0 lost, 6 skipped, 80 throttled\n"));
  EXPECT_THAT(table, testing::ContainsRegex("Lost: 6 samples skipped.*80\\s+samples\\s+thr"));
  EXPECT_THAT(profile_text(on_cycles, windows, json_format),
              HasSubstr(R"("skipped": 6, "throttled": 80})"));
  EXPECT_THAT(profile_text(on_cycles, windows, csv_format),
              testing::ContainsRegex(",lost_skipped,lost_throttled\n.*,6,80\n"));
}

TEST(Sampling, TheHeaderNamesWhatSampledInItsWindows) {
  const Window usual = compute_and_touch();
  Window changed = usual;
  changed.sample_event = "cpu-clock";
  changed.sample_rate = 500;
  EXPECT_THAT(profile_text(on_cycles, {usual}), HasSubstr("of cycles at 999 Hz,"));
  EXPECT_THAT(profile_text(on_cycles, {window_of({}), changed}),
              HasSubstr("of cpu-clock at 500 Hz,"));
  EXPECT_THAT(profile_text(on_cycles, {usual, changed}),
              HasSubstr("of cycles+cpu-clock at 500 to 999 Hz,"));
  changed.code.clear();
  EXPECT_THAT(profile_text(on_cycles, {changed}, json_format),
              HasSubstr(R"({"event": "cpu-clock", "rate_hz": 500,)"));
}

TEST(Sampling, TheTableSaysWhatCpuPercentMeans) {
  EXPECT_THAT(profile_text({}, {compute_and_touch()}), HasSubstr("touch\n\nCPU% is how busy"));
}

TEST(Sampling, AHintIsGivenOnlyWhileJitCodeLacksNames) {
  Window window = window_of({cpu_with(0, running(2000, 1))});
  window.tables = tables_of({{.dso = "perf-7.map", .symbol = "0x10", .generated = true}});
  window.tables.mappings[0].hint = "run node with --perf-basic-prof";
  add_samples(window, task_named(7, "node"), {0}, 2000, second_ns);
  EXPECT_THAT(profile_text({}, {window}),
              HasSubstr("Unavailable: JIT names: run node with --perf-basic-prof\n"));
  window.renamings = {{"perf-7.map", "0x10", "loop"}};
  EXPECT_THAT(
      profile_text({}, {window}),
      testing::AllOf(HasSubstr("[.] loop"), Not(HasSubstr("JIT")), Not(HasSubstr("no sym"))));
}

}  // namespace
}  // namespace corebusy
