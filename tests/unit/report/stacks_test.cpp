// Frames and stacks across windows: what is one, what is two, and what happens at the limits.
#include <gmock/gmock.h>

#include "shown.hpp"

namespace corebusy {
namespace {

const ViewOptions folded_by_symbol =
    view_by(View::Profile, "symbol", {.format = &folded_format, .stacks = true});

// 1 ms in each, at an address of its own.
Window window_in(const std::vector<CodeTables::Function>& functions) {
  Window window = window_of({cpu_with(0, running(2000, 1))});
  CodeTablesBuilder tables;
  for (uint64_t address = 0; const auto& function : functions)
    tables.location({.name = "app"}, function, address++);
  window.tables = tables.take();
  for (uint32_t n = 0; n < functions.size(); n++)
    add_samples(window, task_named(7, "app"), {n}, 2000, 1'000'000);
  return window;
}

TEST(Stacks, TablesHoldEachValueOnce) {
  CodeTablesBuilder builder;
  const uint32_t first = builder.location({.name = "app"}, {.name = "f"}, 16);
  const uint32_t second = builder.location({.name = "app"}, {.name = "f"}, 20);
  EXPECT_EQ(builder.location({.name = "app"}, {.name = "f"}, 16), first);
  const uint32_t stack = builder.stack({second, first});
  EXPECT_EQ(builder.stack({second, first}), stack);
  const CodeTables tables = builder.take();
  EXPECT_EQ(tables.leaf_of(stack).address, 20);
  EXPECT_EQ(tables.mappings.size() + tables.functions.size() + tables.stacks.size(), 3);
  EXPECT_TRUE(builder.take().locations.empty());
}

TEST(Stacks, AFunctionsAddressesCanShareTheFirst) {
  CodeTablesBuilder builder;
  const uint32_t first = builder.shared_location({.name = "app"}, {.name = "f"}, 16);
  EXPECT_EQ(builder.shared_location({.name = "app"}, {.name = "f"}, 20), first);
  EXPECT_NE(builder.shared_location({.name = "lib"}, {.name = "f"}, 16), first);
  EXPECT_NE(builder.shared_location({.name = "app"}, {.name = "g"}, 32), first);
  EXPECT_EQ(builder.take().locations.at(first).address, 16);
}

TEST(Stacks, OverloadsAreApartButAddressesAndClonesAreNot) {
  const Shown shown({}, folded_by_symbol,
                    {window_in({{"add(int)", "_Z3addi", true},
                                {"add(int)", "_Z3addi", true},
                                {"add(int)", "_Z3addi.cold", true},
                                {"add(double)", "_Z3addd", true}})});
  EXPECT_EQ(shown.rows("symbol samples"), (Lines{"add(int) 3", "add(double) 1"}));
  EXPECT_EQ(shown.text(), "add(double) 1000\nadd(int) 3000\n");
}

TEST(Stacks, GeneratedCodeThatStaysUnnamedIsOneRowAndOneFrame) {
  Window window = window_in({{"0x10"}, {"0x14"}, {"0x18"}});
  window.tables.mappings[0] = {.name = "perf-7.map", .generated = true, .hint = "use a switch"};
  window.renamings = {{"perf-7.map", "0x18", "loop"}};
  const Shown shown({}, folded_by_symbol, {window});
  EXPECT_EQ(shown.rows("symbol samples"), (Lines{"perf-7.map+0x... 2", "loop 1"}));
  EXPECT_EQ(shown.report.rows[0].stacks.size(), 1);
  EXPECT_EQ(shown.text(), "loop 1000\nperf-7.map+0x... 2000\n");
}

TEST(Stacks, AtTheLimitsKnownStacksStillGetTheirTime) {
  Window window = window_of({cpu_with(0, running(2000, 1))});
  window.tables = numbered_functions(3);
  for (const auto& stack : std::vector<std::vector<uint32_t>>{{0, 1}, {0, 2}, {1}})
    add_samples(window, task_named(7, "app"), stack, 2000, 1'000'000);
  const corebusy::Run run;
  Tally tally(run, folded_by_symbol, {.rows = 1, .stack_bytes = 1});
  for (int n = 0; n < 5; n++) tally.add(window);
  const Report report = tally.report();
  EXPECT_EQ(render(report, {}), "[overflow] 10000\nfunction1;function0 5000\n");
  EXPECT_EQ(report.period.lost.keys, 5);
  EXPECT_EQ(report.period.lost.samples, 10);
  EXPECT_NE(find_note(report.period.unavailable, "further stacks"), nullptr);
}

TEST(Stacks, AReportDoesNotChangeWithLaterWindows) {
  const corebusy::Run run;
  Tally tally(run, folded_by_symbol);
  tally.add(window_in({{"f", "", true}}));
  const Report early = tally.report();
  tally.add(window_in({{"f", "", true}}));
  EXPECT_EQ(render(early, {}), "f 1000\n");
  EXPECT_EQ(render(tally.report(), {}), "f 2000\n");
}

TEST(Stacks, DeepRandomStacksComeOutWholeAndSorted) {
  const Window window = window_of_random_stacks(1000, 100, 300, 1);
  Lines expected;
  for (const auto& stack : window.tables.stacks) {
    const std::vector<uint32_t> outermost_first(stack.locations.rbegin(), stack.locations.rend());
    expected.push_back(fmt::format("function{} 2000\n", fmt::join(outermost_first, ";function")));
  }
  std::ranges::sort(expected);
  const Shown shown({}, folded_by_symbol, {window, window});
  EXPECT_TRUE(shown.text() == fmt::to_string(fmt::join(expected, "")));
  EXPECT_LT(shown.report.stacks->memory_bytes(), 1000 * 400);
}

TEST(Stacks, ALongTextIsWrittenInPiecesThatAddUp) {
  const std::string name(5 << 20, 'x');
  const Window window = window_in({{name + "1", "", true}, {name + "2", "", true}});
  const Shown shown({}, folded_by_symbol, {window});
  std::string written;
  const std::string rest =
      render(shown.report, {.write = [&](std::string_view piece) { written += piece; }});
  EXPECT_EQ(rest, "\n");
  EXPECT_TRUE(written + rest == name + "1 1000\n" + name + "2 1000\n");
}

}  // namespace
}  // namespace corebusy
