#include "arbitrary.hpp"
#include "errors.hpp"
#include "recorded.hpp"
#include "recording/codec.hpp"
#include "recording/layout.hpp"
#include "shown.hpp"

namespace corebusy {
namespace {

std::string encoded(std::span<const Window> windows) {
  std::string bytes;
  for (const Window& window : windows) bytes += encode_entry(window);
  return bytes;
}

std::vector<Window> three_seconds() {
  return {large_window({2, 3, 2, 3}, 1), large_window({2, 1, 1, 1}, 2), large_window({1}, 3)};
}

PROPERTY(Recording, EveryViewIsTheSameWhenReplayed) {
  std::vector<Window> windows = any_windows();
  windows[0].tables.functions[0].name = any_name();
  const Recording replayed = opened(written(run_with_an_event(), windows).bytes);
  RC_ASSERT(replayed.is_complete);
  RC_ASSERT(encoded(replayed.windows) == encoded(windows));
  const ViewOptions json{.format = &json_format, .histograms = true, .stacks = true};
  for (const ViewOptions& options :
       {stat_by("core", json), stat_by("thread", json), view_by(View::Nmi, "", json),
        view_by(View::Profile, "", json)}) {
    RC_ASSERT(Shown(replayed.run, options, replayed.windows).text() ==
              Shown(run_with_an_event(), options, windows).text());
  }
}

TEST(Recording, EveryPrefixHasExactlyItsFinishedIntervals) {
  const std::vector<Window> windows = three_seconds();
  const RecordedFile file = written(large_run(), windows);
  for (size_t size = 0; size <= file.bytes.size(); size++) {
    const size_t frames = std::ranges::upper_bound(file.frame_ends, size) - file.frame_ends.begin();
    Recording prefix;
    const std::string error = error_of([&] { prefix = opened(file.bytes.substr(0, size)); });
    if (frames == 0) {
      ASSERT_TRUE(error.starts_with("FILE ") && error.find("record") != std::string::npos) << size;
      continue;
    }
    ASSERT_EQ(error, "") << size;
    ASSERT_EQ(encoded(prefix.windows), encoded(std::span(windows).first(frames - 1))) << size;
    ASSERT_EQ(prefix.is_complete, size == file.bytes.size());
  }
}

TEST(Recording, EveryFlippedByteIsDetected) {
  const std::string intact = written(large_run(), three_seconds()).bytes;
  for (size_t at = 0; at < intact.size(); at++) {
    std::string bytes = intact;
    bytes[at] ^= '\xff';
    ASSERT_TRUE(error_of([&] { opened(bytes); }).starts_with("FILE is ")) << at;
  }
}

// A few bits of a zstd frame mean nothing.
TEST(Recording, NoFlippedBitChangesWhatIsRead) {
  const auto content = [](const std::string& bytes) {
    const Recording read = opened(bytes);
    return encode_entry(Entry{read.run, {}, read.is_complete}) + encoded(read.windows);
  };
  const std::string intact = written(large_run(), three_seconds()).bytes;
  const std::string expected = content(intact);
  for (size_t bit = 0; bit < intact.size() * 8; bit++) {
    std::string bytes = intact;
    bytes[bit / 8] ^= 1 << bit % 8;
    error_of([&] { EXPECT_EQ(content(bytes), expected) << bit; });
  }
}

TEST(Recording, ForeignNewerAndJoinedFilesSayWhatTheyAre) {
  const std::string intact = written(large_run(), three_seconds()).bytes;
  const std::string newer =
      std::string(intact).replace(8, 8, CheckedNumber::of(recording_version + 1).bytes());
  for (const auto& [bytes, advice] :
       std::map<std::string, std::string>{{"PERFILE2 and so on", "perf report"},
                                          {newer, "upgrade"},
                                          {intact + intact, "follows its end"}}) {
    EXPECT_NE(error_of([&, &file = bytes] { opened(file); }).find(advice), std::string::npos)
        << advice;
  }
}

TEST(Recording, EveryIndexMustReferToWhatIsThere) {
  for (const auto damage : std::initializer_list<void (*)(Window&)>{
           [](Window& window) { window.code[0].stack = 1; },
           [](Window& window) { window.samples = {{.stack = 1}}; },
           [](Window& window) { window.tables.stacks[0].locations.clear(); },
           [](Window& window) { window.tables.stacks[0].locations[1] = 1; },
           [](Window& window) { window.tables.locations[0].mapping = 1; },
           [](Window& window) { window.tables.locations[0].function = 1; }}) {
    Window window = large_window({.cpus = 1, .symbols = 1});
    damage(window);
    EXPECT_NE(error_of([&] { opened(written({}, {window}).bytes); }), "");
  }
}

}  // namespace
}  // namespace corebusy
