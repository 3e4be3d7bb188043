#include "collect/source_choice.hpp"

#include <gmock/gmock.h>

namespace corebusy {
namespace {

// The order for Freq and for CPU%, then the hooks.
std::string chosen(const Plan& plan, const WorkingSources& working) {
  const SourceChoice choice = choose_sources(plan, working);
  std::string text;
  for (const auto& order : {choice.order.freq, choice.order.cpu}) {
    for (const uint32_t source : order) text += source_names(source) + " ";
    text += "/ ";
  }
  return text + (choice.needs_probe ? "probe " : "") + (choice.needs_idle_clock ? "idle" : "");
}

TEST(SourceChoice, WithAperfNothingIsHookedOrPinned) {
  EXPECT_EQ(chosen({}, {.aperf = true}), "aperf cycles cycles-time probe / mperf ref-cycles / ");
  EXPECT_FALSE(needs_cycle_counters({}, true));
  EXPECT_TRUE(needs_cycle_counters({}, false));
  EXPECT_TRUE(needs_cycle_counters({.source = FromCycles}, true));
}

TEST(SourceChoice, AVirtualMachineTrustsItsOwnClocksBeforeCycles) {
  EXPECT_EQ(chosen({}, {.cycles = true, .ref_cycles = true, .is_virtual = true}),
            "aperf cycles probe cycles-time / mperf sched ref-cycles / idle");
  EXPECT_EQ(chosen({}, {.cycles = true, .is_virtual = true}),
            "aperf cycles probe cycles-time / mperf sched ref-cycles / probe idle");
  EXPECT_EQ(choose_sources({}, {.is_virtual = true}).order.estimates, FromCyclesTime);
}

TEST(SourceChoice, BareMetalWithCyclesAloneNeedsNoProbe) {
  EXPECT_EQ(chosen({}, {.cycles = true}),
            "aperf cycles cycles-time probe / mperf ref-cycles sched / idle");
  EXPECT_EQ(choose_sources({}, {.cycles = true}).order.estimates, 0);
}

TEST(SourceChoice, AForcedSourceHasNoFallBack) {
  const WorkingSources all{.aperf = true, .cycles = true, .ref_cycles = true};
  EXPECT_EQ(chosen({.source = FromCycles}, all), "cycles / ref-cycles / ");
  EXPECT_EQ(chosen({.source = FromProbe}, all), "probe / mperf ref-cycles sched / probe idle");
}

TEST(SourceChoice, ChosenTasksNeedNoIdleClock) {
  EXPECT_EQ(chosen({.cpu_load = false}, {}),
            "aperf cycles cycles-time probe / mperf ref-cycles / probe ");
}

}  // namespace
}  // namespace corebusy
