// What is read from whole stacks: their share, inclusive shares, and the flame graph's colours.
#include <gmock/gmock.h>

#include "format/flame_graph.hpp"
#include "recorded.hpp"
#include "shown.hpp"

namespace corebusy {
namespace {

using testing::HasSubstr;
using testing::Not;

struct Calls {
  std::string comm;
  std::vector<Frame> frames;  // innermost first
  uint64_t ms;
  double mhz = 2000;
};

Frame in_app(std::string name) { return {"app", std::move(name), false, true}; }
Frame root_label(std::string_view label) { return {std::string(label), std::string(label)}; }
const Frame in_kernel{"[kernel.vmlinux]", "schedule", true, true};

Window window_with_calls(const std::vector<Calls>& all) {
  Window window = window_of({cpu_with(0, running(2000, 1))});
  CodeTablesBuilder tables;
  for (const Calls& calls : all) {
    std::vector<uint32_t> stack;
    stack.reserve(calls.frames.size());
    for (const Frame& frame : calls.frames) stack.push_back(tables.location(frame));
    add_samples(window, task_named(7, calls.comm), stack, calls.mhz, calls.ms * 1'000'000);
  }
  CodeTables named = tables.take();
  named.stacks = std::move(window.tables.stacks);
  window.tables = std::move(named);
  return window;
}

TEST(Callers, TheWholeShareIsOfUserStacksAndUnknownWhereCutsWereNotMarked) {
  const Window window = window_with_calls({{"app", {in_kernel, in_app("main")}, 6},
                                           {"app", {in_app("f"), root_label(truncated_label)}, 1},
                                           {"app", {in_app("f"), root_label(lost_stack_label)}, 1},
                                           {"kworker", {in_kernel}, 50}});
  const ViewOptions as_json = view_by(View::Profile, "", {.format = &json_format});
  const corebusy::Run marked{.has_stacks = true, .marks_cut_stacks = true};
  EXPECT_THAT(Shown(marked, as_json, {window}).text(), HasSubstr(R"("stacks_whole_percent": 75)"));
  EXPECT_THAT(Shown(marked, view_by(View::Profile, ""), {window}).text(),
              HasSubstr("75.0% of user"));
  EXPECT_THAT(Shown({.has_stacks = true}, as_json, {window}).text(),
              HasSubstr(R"("stacks_whole_percent": null)"));
}

TEST(Callers, InclusiveSharesStayWithinARowsOtherKeys) {
  const Window window =
      window_with_calls({{"a", {in_app("f"), in_app("plan"), in_app("plan")}, 50},
                         {"a", {in_app("plan")}, 10},
                         {"b", {in_app("f"), in_app("plan"), root_label(truncated_label)}, 40}});
  const Shown shown({},
                    view_by(View::Profile, "comm,symbol", {.format = &json_format, .stacks = true}),
                    {window});
  EXPECT_EQ(shown.rows("comm symbol overhead_percent inclusive_percent"),
            (Lines{"a f 50 50", "b f 40 40", "a plan 10 60", "b plan 0 40"}));
}

TEST(Callers, TheDeepestStackIsRecorded) {
  const Window window =
      window_with_calls({{"app", std::vector(CodeTables::deepest_stack, in_app("f")), 1}});
  EXPECT_EQ(opened(written({}, {window}).bytes).windows.at(0).tables.stacks, window.tables.stacks);
}

std::string flames_at(double kernel_mhz, uint64_t kernel_ms) {
  const Window window =
      window_with_calls({{"app", {in_app("f")}, 100}, {"app", {in_kernel}, kernel_ms, kernel_mhz}});
  return Shown({}, view_by(View::Profile, "symbol", {.format = &svg_format, .stacks = true}),
               {window})
      .text();
}

std::string flame_colour(const std::string& svg, const std::string& name) {
  const size_t start = svg.find("fill=\"", svg.find("<title>" + name + '\n')) + 6;
  return svg.substr(start, svg.find('"', start) - start);
}

TEST(Callers, FlamesShowFreqOnlyWhereItVaries) {
  const std::string varied = flames_at(1000, 100);
  EXPECT_EQ(flame_colour(varied, "schedule_[k]"), scale_colour(0));
  EXPECT_EQ(flame_colour(varied, "f"), scale_colour(1));
  for (const std::string& steady : {flames_at(2050, 100), flames_at(1000, 3)}) {
    EXPECT_THAT(steady, Not(HasSubstr("colour is Freq")));
    EXPECT_THAT(flame_colour(steady, "schedule_[k]"), testing::MatchesRegex("hsl.2..,.*"));
    EXPECT_THAT(flame_colour(steady, "f"), testing::MatchesRegex("hsl...,.*"));
  }
}

}  // namespace
}  // namespace corebusy
