// Files of format version 2 must keep their meaning. tests/fixtures/README.md says what they hold.
#include <gmock/gmock.h>

#include "every_field.hpp"
#include "recorded.hpp"
#include "recording/codec.hpp"
#include "shown.hpp"

namespace corebusy {
namespace {

TEST(Version2, EveryFieldKeepsItsNumberAndIsRead) {
  const std::string frame = read_file(FIXTURES "/v2-every-field.frame").value();
  EXPECT_EQ(encode_entry(entry_with_every_field_of_version_2()), frame);
  EXPECT_EQ(encode_entry(decode_entry(frame)), frame);
}

}  // namespace
}  // namespace corebusy
