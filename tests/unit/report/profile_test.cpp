#include <gmock/gmock.h>

#include "shown.hpp"

namespace corebusy {
namespace {

Window three_functions() {
  Window window = window_of({cpu_with(0, running(2500, 1))});
  window.tables = tables_of({{"app", "main", false, true},
                             {"app", "scalar", false, true},
                             {"app", "vector", false, true},
                             {"[kernel.vmlinux]", "read_tsc", true, true}});
  const Task app = task_named(7, "app");
  add_samples(window, app, {3, 1, 0}, 1000, 100'000'000);
  add_samples(window, app, {2, 0}, 2000, 300'000'000);
  add_samples(window, app, {1, 0}, 3000, 600'000'000);
  return window;
}

TEST(Profile, RowsAtDifferentClocksGetTheirOwnFreq) {
  const Shown shown({}, view_by(View::Profile, ""), {three_functions()});
  EXPECT_EQ(shown.rows("overhead_percent freq_mhz core_busy_percent symbol"),
            (Lines{"60 3000 150 [.] scalar", "30 2000 100 [.] vector", "10 1000 50 [k] read_tsc"}));
  EXPECT_EQ(shown.total("overhead_percent freq_mhz samples"), "100 2500 1000");
  EXPECT_EQ(Shown({}, view_by(View::Profile, "dso"), {three_functions()}).rows("dso freq_mhz"),
            (Lines{"app 2666.667", "[kernel.vmlinux] 1000"}));
}

TEST(Profile, OverheadIsByWeightAndCpuPercentByInterval) {
  Window window = three_functions();
  window.code[0].samples = 5000;
  window.code[0].interval_ns *= 4;
  EXPECT_EQ(Shown({}, view_by(View::Profile, ""), {window}).rows("overhead_percent cpu_percent"),
            (Lines{"60 100", "30 100", "10 25"}));
}

TEST(Profile, FoldedStacksAreInMicroseconds) {
  const ViewOptions options{.format = &folded_format, .stacks = true};
  EXPECT_EQ(
      Shown({}, view_by(View::Profile, "", options), {three_functions()}).text(),
      "app;main;scalar 600000\napp;main;scalar;read_tsc_[k] 100000\napp;main;vector 300000\n");
}

// Two addresses in one function, whose name is known only from the second window on.
std::vector<Window> named_late() {
  const Task vm = task_named(7, "vm");
  Window early = window_of({cpu_with(0, running(3000, 1))});
  Window late = window_of(early.cpus, 2);
  const auto unnamed = [](const char* address) {
    return Frame{.dso = "perf-7.map", .symbol = address, .generated = true};
  };
  early.tables = tables_of({unnamed("0x1000"), unnamed("0x1008"), unnamed("0x9000")});
  for (const uint32_t frame : {0, 1, 2}) add_samples(early, vm, {frame}, 3000, 1'000'000);
  late.tables =
      tables_of({{.dso = "perf-7.map", .symbol = "loop", .resolved = true, .generated = true}});
  add_samples(late, vm, {0}, 1500, 1'000'000);
  late.renamings = {{"perf-7.map", "0x1000", "loop"}, {"perf-7.map", "0x1008", "loop"}};
  return {early, late};
}

TEST(Profile, ALateNameGathersEarlierSamples) {
  const ViewOptions options{.format = &folded_format, .stacks = true};
  const Shown shown({}, view_by(View::Profile, "", options), named_late());
  EXPECT_EQ(shown.rows("symbol overhead_percent freq_mhz"),
            (Lines{"loop 75 2500", "perf-7.map+0x9000 25 3000"}));
  EXPECT_EQ(shown.text(), "vm;loop 3000\nvm;perf-7.map+0x9000 1000\n");
}

TEST(Profile, ALateNameLeavesNoStackListedTwice) {
  const Shown shown({}, view_by(View::Profile, "", {.format = &json_format, .stacks = true}),
                    named_late());
  EXPECT_THAT(
      shown.text(),
      testing::HasSubstr(
          R"("stacks": [{"samples": 3, "overhead_percent": 75.000000, "frames": ["loop"]}])"));
}

TEST(Profile, TheUnresolvedShareIsTheSameHoweverRowsAreGrouped) {
  for (const char* keys : {"symbol", "comm", "dso"}) {
    const Shown shown({}, view_by(View::Profile, keys, {.format = &json_format}), named_late());
    EXPECT_THAT(shown.text(), testing::HasSubstr(R"("unresolved_percent": 25.0)")) << keys;
  }
}

TEST(Profile, ASampleIsRatedAgainstItsOwnCpu) {
  Window window =
      window_of({cpu_with(0, running(1000, 1, {Cycles})), cpu_with(1, running(3000, 1, {Cycles}))});
  window.cpus[0].place.nominal_mhz = 1000;
  window.cpus[1].place.nominal_mhz = 3000;
  window.tables = tables_of({{"app", "main", false, true}});
  add_samples(window, task_named(7, "app"), {0}, 3000, second_ns);
  window.code[0].cpu = 1;
  window.code[0].activity = window.cpus[1].activity;
  window.samples = window.code;
  const corebusy::Run run;
  const ViewOptions dump = view_by(View::Samples, "");
  EXPECT_EQ(Shown(run, view_by(View::Profile, "cpu"), {window}).rows("cpu core_busy_percent"),
            Lines{"1 100"});
  EXPECT_EQ(lines_of(samples_view.report_of_window(run, dump, window), "cpu core_busy_percent"),
            Lines{"1 100"});
}

TEST(Profile, LongNamesLoseTheirTemplateArguments) {
  const std::string type = "std::vector<int, std::allocator<int> >, std::less<unsigned long long>";
  EXPECT_EQ(brief_symbol("sort<" + type + " >::step<int>"), "sort<...>::step<...>");
  EXPECT_EQ(brief_symbol("Box<" + type + " >::operator<<"), "Box<...>::operator<<");
  EXPECT_EQ(brief_symbol("Box<" + type + " >::operator->"), "Box<...>::operator->");
  EXPECT_EQ(brief_symbol("Box<int>::get"), "Box<int>::get");
  EXPECT_EQ(brief_symbol("unclosed<" + type), "unclosed<" + type);
}

}  // namespace
}  // namespace corebusy
