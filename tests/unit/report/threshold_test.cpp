#include "report/threshold.hpp"

#include <gmock/gmock.h>

#include "errors.hpp"
#include "shown.hpp"

namespace corebusy {
namespace {

using enum Verdict::Kind;

// The total is 2500 MHz and 50%.
Verdict verdict_on(std::string_view threshold, const ViewOptions& options = stat_by(""),
                   const Run& run = {}) {
  const Shown shown(run, options,
                    {window_of({cpu_with(0, running(3000, 1)), cpu_with(1, running(0, 0)),
                                cpu_with(2, running(1500, 0.5))})});
  return judge(parse_threshold(threshold), shown.report);
}

TEST(Threshold, EachComparisonBelowAtAndAboveItsLimit) {
  for (const auto& [sign, expected] : std::map<std::string, std::string>{{"<", "--H"},
                                                                         {"<=", "-HH"},
                                                                         {">", "H--"},
                                                                         {">=", "HH-"},
                                                                         {"=", "-H-"},
                                                                         {"==", "-H-"},
                                                                         {"!=", "H-H"}}) {
    std::string held;
    for (const int limit : {49, 50, 51}) {
      held += verdict_on(fmt::format("cpu_percent{}{}", sign, limit)).kind == Held ? 'H' : '-';
    }
    EXPECT_EQ(held, expected) << sign;
  }
}

TEST(Threshold, AnyJudgesRowsAndNamesRowValueAndLimit) {
  EXPECT_EQ(verdict_on("freq_mhz<2000").kind, Passed);
  EXPECT_EQ(verdict_on("any:freq_mhz<1000").kind, Passed) << "an idle CPU has no Freq";
  EXPECT_EQ(verdict_on(" any : FREQ_MHZ < 2e3 ").message,
            "cpu 2: freq_mhz is 1500, which is < 2000");
  EXPECT_THROW(verdict_on("cpu_time_s>10%"), Error);
  EXPECT_THAT(verdict_on("any:cpu_percent>10%").message, testing::EndsWith("(2 rows in all)"));
}

TEST(Threshold, WhatWasNotMeasuredNeitherPassesNorHolds) {
  EXPECT_EQ(verdict_on("nmi_count>0").kind, Unmeasured);
  EXPECT_EQ(verdict_on("any:nmi_count<1").kind, Unmeasured);
  EXPECT_EQ(verdict_on("max_ns>1", view_by(View::Nmi, "")).kind, Unmeasured);
}

TEST(Threshold, NoNmisIsAPass) {
  for (const char* threshold : {"max_ns>1", "any:p99_ns>1", "nmi_count>0", "any:calls>0"}) {
    EXPECT_EQ(verdict_on(threshold, view_by(View::Nmi, ""), {.nmis_observed = true}).kind, Passed)
        << threshold;
  }
}

TEST(Threshold, AnEventsNameMayHoldSigns) {
  const Threshold threshold = parse_threshold("any:cpu/event=0x3c/u>=5");
  EXPECT_TRUE(threshold.any_row);
  EXPECT_EQ(threshold.field, "cpu/event=0x3c/u");
  EXPECT_EQ(parse_threshold("cycles:u<-1.5").field, "cycles:u");
  EXPECT_EQ(parse_threshold("cycles:u<-1.5").limit, -1.5);
}

TEST(Threshold, BadOnesAreUsageErrors) {
  for (const char* text :
       {"", "freq_mhz", "<5", "any:<5", "freq_mhz<", "freq_mhz=<5", "freq_mhz!5", "freq_mhz<nan",
        "freq_mhz<inf", "freq_mhz<1e999", "freq_mhz<2,5", "speed<5", "cpu<5"}) {
    EXPECT_THAT(error_of([&] { verdict_on(text); }), testing::StartsWith("usage: ")) << text;
  }
}

}  // namespace
}  // namespace corebusy
