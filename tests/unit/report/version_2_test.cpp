// Files of format version 2 must keep their meaning. tests/fixtures/README.md says what they hold.
#include <gmock/gmock.h>

#include "every_field.hpp"
#include "recorded.hpp"
#include "recording/codec.hpp"
#include "shown.hpp"

namespace corebusy {
namespace {

TEST(Version2, AProfileHasItsRowsAndStacks) {
  const Recording recording = opened(read_file(FIXTURES "/v2.data").value());
  EXPECT_TRUE(recording.is_complete);
  const ViewOptions options{.format = &folded_format, .top = 2, .stacks = true};
  const Shown shown(recording.run, view_by(View::Profile, "", options), recording.windows);
  EXPECT_EQ(shown.rows("symbol"), (Lines{"hot", "perf-118.map+0x...", "[other]"}));
  EXPECT_EQ(shown.total("samples"), "55");
  EXPECT_THAT(shown.text(), testing::HasSubstr(";main;run_spin;repeat_until;hot 1227349\n"));
  EXPECT_EQ(shown.why_unavailable("JIT names"), "make the runtime write /tmp/perf-PID.map");
}

// The build id and the place of hot() are those that readelf and nm gave for the program.
TEST(Version2, ALocationHasItsFileAndAddressButNoneOfTheKernels) {
  const Recording recording = opened(read_file(FIXTURES "/v2.data").value());
  size_t in_hot = 0;
  for (const Window& window : recording.windows) {
    for (const CodeTables::Location& location : window.tables.locations) {
      const CodeTables::Mapping& mapping = window.tables.mappings[location.mapping];
      EXPECT_FALSE(mapping.kernel && location.address != 0);
      if (window.tables.functions[location.function].name != "hot") continue;
      in_hot++;
      EXPECT_EQ(mapping.path, "/usr/bin/workload");
      EXPECT_EQ(mapping.build_id, "185ca7ff5178985c709f10c12b2dd227ccd9e329");
      EXPECT_LT(location.address - 0x1d49, 0x1e);
    }
  }
  EXPECT_GE(in_hot, 3);
}

TEST(Version2, EveryFieldKeepsItsNumberAndIsRead) {
  const std::string frame = read_file(FIXTURES "/v2-every-field.frame").value();
  EXPECT_EQ(encode_entry(entry_with_every_field_of_version_2()), frame);
  EXPECT_EQ(encode_entry(decode_entry(frame)), frame);
}

}  // namespace
}  // namespace corebusy
