#include <gmock/gmock.h>

#include "format/prometheus.hpp"
#include "shown.hpp"

namespace corebusy {
namespace {

using testing::HasSubstr;
using testing::Not;

Window with_cgroups(const Lines& paths, uint64_t second) {
  Window window = window_of({cpu_with(0, running(3000, 1))}, second);
  for (const std::string& path : paths) {
    window.tasks.push_back(ran(task_named(7, "app", path), 3000, 1'000'000));
  }
  return window;
}

Lines busy_ms(const CgroupSeries& cgroups) {
  Lines lines;
  for (const auto& [path, series] : cgroups.series()) {
    lines.push_back(fmt::format("{} {}", path, series.usage.busy_ns / 1e6));
  }
  return lines;
}

TEST(CgroupSeries, TimeBeyondTheLimitGoesToOtherUntilASeriesExpires) {
  const corebusy::Run run;
  CgroupSeries cgroups(run, 2);
  cgroups.add(with_cgroups({"/a", "/b"}, 1));
  cgroups.add(with_cgroups({"/c", "/d"}, 2));
  cgroups.add(with_cgroups({"/c", "/a"}, 100));
  EXPECT_EQ(busy_ms(cgroups), (Lines{"/a 2", "/b 1", "[other] 3"}));
  cgroups.add(with_cgroups({"/c", "/c", "/d"}, 200));
  EXPECT_EQ(busy_ms(cgroups), (Lines{"/a 2", "/c 2", "[other] 4"}));
  cgroups.add(with_cgroups({}, 1000));
  EXPECT_EQ(busy_ms(cgroups), Lines{"[other] 4"});
}

TEST(CgroupSeries, ABusyNewcomerTakesThePlaceOfTheLeastBusy) {
  const corebusy::Run run;
  CgroupSeries cgroups(run, 2);
  cgroups.add(with_cgroups({"/tiny", "/small", "/small"}, 1));
  Window window = with_cgroups({"/late"}, 2);
  window.tasks.push_back(ran(task_named(8, "app", "/busy"), 3000, 500'000'000));
  cgroups.add(window);
  EXPECT_EQ(busy_ms(cgroups), (Lines{"/busy 500", "/small 2", "[other] 1"}));
  EXPECT_EQ(cgroups.displaced(), 1);
}

TEST(CgroupSeries, EqualsDoNotTakeTurns) {
  const corebusy::Run run;
  CgroupSeries cgroups(run, 1);
  for (uint64_t second = 1; second <= 100; second++) {
    Window window = with_cgroups({}, second);
    for (const char* path : {"/a", "/b"})
      window.tasks.push_back(ran(task_named(8, "app", path), 3000, 500'000'000));
    cgroups.add(window);
  }
  EXPECT_EQ(cgroups.displaced(), 0);
}

TEST(CgroupSeries, StaysBoundedUnderChurn) {
  const corebusy::Run run;
  CgroupSeries cgroups(run, 10);
  for (uint64_t second = 1; second <= 2000; second++) {
    cgroups.add(with_cgroups({fmt::format("/job{}", second)}, second));
    ASSERT_LE(cgroups.series().size(), 11);
  }
}

TEST(Prometheus, CountersInBaseUnitsGiveTheThreeFigures) {
  const Shown shown(large_run(), view_by(View::Nmi, ""), {large_window({.cpus = 3})});
  const std::string text = render_prometheus(shown.report, nullptr);
  for (
      const char* sample : {
          R"(cpu_observed_seconds_total{cpu="2"} 1)",
          R"(cpu_busy_seconds_total{cpu="2"} 0.5)",
          R"(cpu_cycles_total{cpu="0"} 1000000000)",
          R"(cpu_clocked_seconds_total{cpu="0"} 0.5)",
          R"(cpu_nominal_seconds_total{cpu="0"} 0.5)",
          R"(cpu_rated_seconds_total{cpu="0"} 0.5)",
          R"(cpu_nmis_total{cpu="2"} 2)",
          R"(nmi_handler_duration_seconds_bucket{handler="perf_event_nmi_handler",le="5.12e-07"} 0)",
          R"(nmi_handler_duration_seconds_bucket{handler="perf_event_nmi_handler",le="2.048e-06"} 3)",
          R"(nmi_handler_duration_seconds_count{handler="perf_event_nmi_handler"} 3)",
      }) {
    EXPECT_THAT(text, HasSubstr(fmt::format("\ncorebusy_{}\n", sample)));
  }
}

TEST(Prometheus, WhatIsUnknownIsAbsent) {
  const Shown shown({.events = {"cycles"}}, view_by(View::Nmi, ""),
                    {window_of({cpu_with(0, running(3000, 0.5, {Tsc}))})});
  const std::string text = render_prometheus(shown.report, nullptr);
  EXPECT_THAT(text, HasSubstr("cpu_busy_seconds_total{"));
  for (const char* part : {"cycles", "nominal", "nmi", "steal"})
    EXPECT_THAT(text, Not(HasSubstr(part)));
}

}  // namespace
}  // namespace corebusy
