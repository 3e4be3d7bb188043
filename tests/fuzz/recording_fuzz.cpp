// Whatever the reader accepts must be safe to show in every view and format.
#include <cstdlib>
#include <sstream>

#include "base/error.hpp"
#include "format/formats.hpp"
#include "recording/codec.hpp"
#include "recording/layout.hpp"
#include "recording/reader.hpp"
#include "report/compare.hpp"
#include "report/descriptor.hpp"
#include "report/tally.hpp"

namespace corebusy {
namespace {

void check_text(const Report& report) {
  for (const unsigned char byte : render(report, {report.period.unavailable})) {
    if (byte < ' ' && byte != '\n') std::abort();
  }
}

// Each input gets one view, as all of them would make every run slow.
void show(const Run& run, const std::vector<Window>& windows, size_t choice) {
  constexpr auto views =
      std::to_array<std::pair<View, std::string_view>>({{View::Stat, "cpu"},
                                                        {View::Stat, "core"},
                                                        {View::Stat, "thread"},
                                                        {View::Stat, "cgroup"},
                                                        {View::Nmi, "cpu"},
                                                        {View::Nmi, ""},
                                                        {View::Profile, ""},
                                                        {View::Profile, "cpu,cgroup,pid,tid"},
                                                        {View::Samples, ""}});
  const auto [view, keys] = views[choice % views.size()];
  std::vector formats{&table_format, &json_format, &csv_format};
  if (view == View::Stat) formats.push_back(&separated_format);
  if (view == View::Profile) formats.insert(formats.end(), {&folded_format, &svg_format});
  for (const Format* format : formats) {
    const ViewOptions options{.view = view,
                              .format = format,
                              .separator = ",",
                              .by = parse_keys(view, keys),
                              .by_chosen = true,
                              .top = choice % 4,
                              .histograms = view == View::Nmi,
                              .profiling_cost = run.has_profiling_cost,
                              .stacks = view == View::Profile};
    if (view == View::Samples) {
      for (const Window& window : windows)
        check_text(samples_view.report_of_window(run, options, window));
      continue;
    }
    Tally tally(run, options, choice % 7 == 0 ? Limits{.rows = 1, .stack_bytes = 1} : Limits{});
    const Report nothing = tally.report();
    for (const Window& window : windows) tally.add(window);
    const bool compares = choice % 5 == 0 && !format->draws_stacks && format != &separated_format;
    Report report = compares ? compare(tally.report(), nothing) : tally.report();
    sort_rows(report);
    cut_rows(report);
    check_text(report);
  }
}

// Checksums would stop nearly every change to a file, so other input is taken as the content of a
// frame of `version`.
void read_and_show(std::string_view bytes, uint32_t version) {
  Run run;
  std::vector<Window> windows;
  try {
    if (bytes.starts_with(recording_magic)) {
      if (version != recording_version) return;  // a file states its own
      std::istringstream input{std::string(bytes)};
      RecordingReader reader(input, "input");
      run = reader.run();
      while (auto window = reader.next()) windows.push_back(std::move(*window));
    } else {
      Entry entry = decode_entry(bytes, version);
      run = entry.run.value_or(Run{});
      if (entry.window) windows.assign(2, *entry.window);
    }
  } catch (const Error&) {
    return;
  }
  show(run, windows, std::hash<std::string_view>{}(bytes));
}

}  // namespace
}  // namespace corebusy

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  for (uint32_t version = 1; version <= corebusy::recording_version; version++)
    corebusy::read_and_show({reinterpret_cast<const char*>(data), size}, version);
  return 0;
}
