#include "model/quantities.hpp"

#include <gmock/gmock.h>

#include "errors.hpp"

namespace corebusy {
namespace {

TEST(Quantities, CpuLists) {
  EXPECT_EQ(parse_cpu_list("8, 0-2,1"), (std::vector{0, 1, 2, 8}));
  EXPECT_EQ(parse_cpu_list("0-8191").size(), 8192);
  EXPECT_EQ(cpu_list_text(parse_cpu_list("9,0-1,4-5,8,8191")), "0-1,4-5,8-9,8191");
  for (const char* text :
       {"", ",", "a", "-1", "1-", "3-1", "1-2-3", "1 2", "8192", "0-4294967296"}) {
    EXPECT_THAT(error_of([&] { parse_cpu_list(text); }), testing::MatchesRegex("usage: .*0-3,8"))
        << text;
  }
}

TEST(Quantities, Durations) {
  for (const auto& [text, ms] : std::map<std::string, int64_t>{{"250ms", 250},
                                                               {"1.5s", 1500},
                                                               {"2m", 120'000},
                                                               {"1h", 3'600'000},
                                                               {"3", 3000},
                                                               {"0.001", 1},
                                                               {".29", 290}}) {
    EXPECT_EQ(parse_duration(text).count(), ms * 1'000'000) << text;
  }
  for (const char* text :
       {"", "s", "0", "-1", "999us", "1,5", "1.2.3", "1x", "nan", "inf", "99999999999999999999h"}) {
    EXPECT_THAT(error_of([&] { parse_duration(text); }), testing::StartsWith("usage: bad duration"))
        << text;
  }
}

TEST(Quantities, DurationsAreShownWithThreeDigits) {
  for (const auto& [ns, text] : std::map<double, std::string>{{0, "0 ns"},
                                                              {999, "999 ns"},
                                                              {999.6, "1.00 us"},
                                                              {9996, "10.0 us"},
                                                              {99'960, "100 us"},
                                                              {1'250'000, "1.25 ms"},
                                                              {999'600'000, "1.00 s"},
                                                              {3600e9, "3600 s"}}) {
    EXPECT_EQ(duration_text(ns), text);
  }
}

}  // namespace
}  // namespace corebusy
