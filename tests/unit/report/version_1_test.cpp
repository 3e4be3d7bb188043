// Files of format version 1 must keep their meaning. tests/fixtures/README.md says what they hold.
#include <gmock/gmock.h>

#include "errors.hpp"
#include "every_field.hpp"
#include "recorded.hpp"
#include "recording/codec.hpp"
#include "shown.hpp"

namespace corebusy {
namespace {

Shown guest_recording(const ViewOptions& options) {
  const Recording recording = opened(read_file(FIXTURES "/v1.data").value());
  EXPECT_TRUE(recording.is_complete);
  EXPECT_EQ(std::ranges::count(recording.windows, true, &Window::ends_interval), 3);
  return {recording.run, options, recording.windows};
}

TEST(Version1, Stat) {
  const Shown cpus = guest_recording(stat_by("cpu"));
  EXPECT_EQ(cpus.rows("cpu freq_mhz cpu_percent nmi_count"), (Lines{"0 - 37.59 5", "1 - 100 1"}));
  EXPECT_EQ(cpus.total("context-switches cpu-migrations page-faults"), "297 13 733");
  EXPECT_EQ(guest_recording(stat_by("cgroup")).rows("cgroup cpu_time_s nmi_count"),
            (Lines{"/system.slice/demo.service 1.435 0", "/ 0.678 6", "[idle task] 0.016 0"}));
  EXPECT_EQ(guest_recording(stat_by("process", {.top = 2})).rows("pid comm cpu_percent"),
            (Lines{"124 workload 92.644", "130 corebusy 21.297", "- [other] 23.493"}));
}

TEST(Version1, Nmi) {
  EXPECT_EQ(guest_recording(view_by(View::Nmi, "")).rows("cpu handler calls handled p50_ns max_ns"),
            (Lines{"1 nmi_cpu_backtrace_handler 1 1 4980735.5 5030727",
                   "0 nmi_cpu_backtrace_handler 5 0 2687.5 29475"}));
  const Shown cpus = guest_recording(view_by(View::Nmi, "cpu", {.profiling_cost = true}));
  EXPECT_EQ(cpus.rows("nmi_count proc_nmi_count unclaimed side_band_count"),
            (Lines{"5 5 5 130", "1 1 0 6"}));
  EXPECT_EQ(cpus.report.period.slow_nmis.at(1).task.comm, "devmem");
}

TEST(Version1, Profile) {
  EXPECT_EQ(guest_recording(view_by(View::Profile, "", {.top = 2}))
                .rows("overhead_percent samples comm symbol"),
            (Lines{"71.876 25 workload [.] hot", "3.075 1 exe [k] mtree_range_walk",
                   "25.049 9 [other] [other]"}));
  EXPECT_THAT(
      guest_recording(view_by(View::Profile, "", {.format = &folded_format, .stacks = true}))
          .text(),
      testing::HasSubstr(";main;run_spin;repeat_until;hot 1295584\n"));
}

TEST(Version1, AProfileByThreadSaysThatItHasNone) {
  EXPECT_THAT(guest_recording(view_by(View::Profile, "tid")).why_unavailable("tid"),
              testing::HasSubstr("not kept apart"));
}

TEST(Version1, SingleSamples) {
  const Recording recording = opened(read_file(FIXTURES "/v1.data").value());
  const ViewOptions options = view_by(View::Samples, "");
  const Report dump =
      samples_view.report_of_window(recording.run, options, recording.windows.at(0));
  EXPECT_EQ(lines_of(dump, "cpu tid comm tsc symbol").at(1), "1 124 workload 116221222 [.] hot");
}

TEST(Version1, EveryFieldKeepsItsNumber) {
  EXPECT_EQ(encode_entry(decode_entry(read_file(FIXTURES "/v1-every-field.frame").value(), 1)),
            encode_entry(Entry{run_with_every_field(), window_with_every_field(), true}));
}

// The fixture could not tell two of these apart, as a flag has only one value to record.
TEST(Version1, EveryFlagOfARunKeepsItsNumber) {
  using Run = corebusy::Run;
  for (int field = 9;
       const auto flag :
       {&Run::events_chosen, &Run::nmis_observed, &Run::has_nmi_handlers, &Run::has_profiling_cost,
        &Run::has_tasks, &Run::has_stacks, &Run::has_each_sample}) {
    const std::string only_this_flag{'\x0a', 2, static_cast<char>(field << 3), 1};
    EXPECT_TRUE(decode_entry(only_this_flag, 1).run.value().*flag) << field;
    field++;
  }
}

TEST(Version1, ChosenEventsAreNoColumnsOfItsProfiles) {
  const Entry entry = decode_entry(read_file(FIXTURES "/v1-every-field.frame").value(), 1);
  const Shown shown(entry.run.value_or(corebusy::Run{}), view_by(View::Profile, ""), {});
  EXPECT_TRUE(shown.report.run.events_chosen);
  EXPECT_EQ(std::ranges::count(shown.report.all_columns, true, &Column::is_event), 0);
}

TEST(Version1, AStackMustReferToFramesThatAreThere) {
  // A window with one row of code and one frame. The row's stack is frame 0, frame 1, or empty.
  using namespace std::string_literals;
  const auto error_in = [](const std::string& bytes) {
    return error_of([&] { decode_entry(bytes, 1); });
  };
  EXPECT_EQ(error_in("\x12\x06\x3a\x02\x18\x00\x4a\x00"s), "");
  EXPECT_NE(error_in("\x12\x06\x3a\x02\x18\x01\x4a\x00"s), "");
  EXPECT_NE(error_in("\x12\x04\x3a\x00\x4a\x00"s), "");
}

}  // namespace
}  // namespace corebusy
