#include <gmock/gmock.h>

#include "shown.hpp"

namespace corebusy {
namespace {

const Run with_nmis{.nmis_observed = true, .has_nmi_handlers = true};

void add_calls(CpuWindow& cpu, const std::string& handler, uint64_t calls, uint64_t each_ns,
               bool handled = true) {
  uint32_t bucket = 0;
  while (nmi_bucket_floor(bucket + 1) <= each_ns) bucket++;
  cpu.handlers.push_back(
      {handler, {calls, calls * each_ns}, handled ? calls : 0, each_ns, {{bucket, calls}}});
  cpu.activity.nmi_ns += calls * each_ns;
}

TEST(Nmi, PercentilesAreWithin7PercentFrom100NsToSeconds) {
  const ViewOptions options = view_by(View::Nmi, "handler");
  for (uint64_t ns = 100; ns < 2 * second_ns; ns += ns / 37) {
    CpuWindow cpu = cpu_with(0, running(3000, 1));
    add_calls(cpu, "h", 49, ns / 2);
    add_calls(cpu, "h", 2, ns);
    add_calls(cpu, "h", 47, ns * 3 / 2);
    add_calls(cpu, "h", 1, ns * 2);
    add_calls(cpu, "h", 1, ns * 2 + ns / 8);
    const Shown shown(with_nmis, options, {window_of({cpu})});
    const auto figure = [&](const char* field) { return std::stod(shown.rows(field).at(0)); };
    ASSERT_NEAR(figure("p50_ns"), ns, ns * 0.07);
    ASSERT_NEAR(figure("p99_ns"), ns * 2, ns * 2 * 0.07);
    ASSERT_EQ(figure("max_ns"), ns * 2 + ns / 8);
  }
}

TEST(Nmi, NoPercentileIsAboveTheMaximum) {
  CpuWindow cpu = cpu_with(0, running(3000, 1));
  add_calls(cpu, "h", 10, 1024);
  EXPECT_EQ(
      Shown(with_nmis, view_by(View::Nmi, ""), {window_of({cpu})}).total("p50_ns p99_ns max_ns"),
      "1024 1024 1024");
}

TEST(Nmi, TwoHandlersAreOneNmi) {
  Window window = window_of({cpu_with(0, running(3000, 1)), cpu_with(1, running(3000, 1))});
  CpuWindow& cpu = window.cpus[1];
  add_calls(cpu, "quick", 10, 1'000'000, false);
  add_calls(cpu, "slow", 10, 3'000'000);
  cpu.activity.nmi_count = 10;
  cpu.nmi_claimed = 7;
  const auto by = [&](const char* keys, const char* fields) {
    return Shown(with_nmis, view_by(View::Nmi, keys), {window}).rows(fields);
  };
  EXPECT_EQ(by("cpu", "cpu nmi_count unclaimed calls nmi_percent"),
            (Lines{"0 0 0 0 0", "1 10 3 20 4"}));
  EXPECT_EQ(by("", "cpu handler calls handled mean_ns nmi_percent"),
            (Lines{"1 slow 10 10 3000000 3", "1 quick 10 0 1000000 1"}));
  EXPECT_EQ(by("handler", "handler nmi_percent"), (Lines{"slow 1.5", "quick 0.5"}));
}

TEST(Nmi, NoneHappenedDiffersFromNotObservable) {
  const Window quiet = window_of({cpu_with(0, running(3000, 1))});
  const Shown none(with_nmis, view_by(View::Nmi, "cpu"), {quiet});
  const Shown blind({}, view_by(View::Nmi, "cpu"), {quiet});
  EXPECT_EQ(none.total("nmi_count nmi_time_ns max_ns"), "0 0 -");
  EXPECT_EQ(blind.total("nmi_count nmi_time_ns max_ns"), "- - -");
  EXPECT_THAT(none.text(), testing::HasSubstr("No NMIs happened"));
  EXPECT_THAT(blind.text(), testing::HasSubstr("cannot be observed"));
}

TEST(Nmi, AProfilingCostThatIsUnavailableLeavesTheOtherKnown) {
  CpuWindow cpu = cpu_with(0, running(3000, 1));
  cpu.multiplexing = {2, 10'000'000};
  cpu.side_band = {3, 20'000'000};
  const auto costs = [&](std::vector<Note> notes) {
    const corebusy::Run run{
        .unavailable = std::move(notes), .nmis_observed = true, .has_profiling_cost = true};
    return Shown(run, view_by(View::Nmi, "cpu", {.profiling_cost = true}), {window_of({cpu})})
        .total("multiplexing_count multiplexing_ns side_band_count side_band_ns profiling_percent");
  };
  EXPECT_EQ(costs({}), "2 10000000 3 20000000 3");
  EXPECT_EQ(costs({note_on(Topic::SideBand, "no hook")}), "2 10000000 - - -");
  EXPECT_EQ(costs({note_on(Topic::Multiplexing, "no hook")}), "- - 3 20000000 -");
}

TEST(Nmi, TheSlowestAreKeptAcrossWindows) {
  std::vector<Window> windows;
  for (const uint64_t ns : {3, 9, 1, 7, 5, 8, 2}) {
    windows.push_back({.slow_nmis = {{.duration_ns = ns}}});
  }
  const Shown shown(with_nmis, view_by(View::Nmi, ""), windows);
  std::string durations;
  for (const SlowNmi& nmi : shown.report.period.slow_nmis)
    durations += std::to_string(nmi.duration_ns);
  EXPECT_EQ(durations, "98753");
}

}  // namespace
}  // namespace corebusy
