#include "symbols/perf_map.hpp"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <random>

namespace corebusy {
namespace {

constexpr size_t ample_memory = 1 << 20;

TEST(PerfMap, ReadsOddLinesAndSkipsBadOnes) {
  PerfMap map;
  map.feed(
      "0x10 0x10 with two spaces\r\nnonsense\n\n20 0 empty\nffffffffffffffff 30 wraps\n30 10\n"
      "40 10 unfinished",
      ample_memory);
  EXPECT_EQ(map.name_at(0x1f), "with two spaces");
  for (const uint64_t address : {0xf, 0x20, 0x30, 0x40}) EXPECT_EQ(map.name_at(address), "");
}

TEST(PerfMap, LaterLinesOverrideEarlierOnes) {
  std::mt19937 random(1);
  std::vector<std::string> expected(300);
  PerfMap map;
  for (int line = 0; line < 200; ++line) {
    const size_t start = random() % 256;
    const size_t size = 1 + random() % 40;
    map.feed(fmt::format("{:x} {:x} f{}\n", start, size, line), ample_memory);
    std::fill_n(&expected[start], size, fmt::format("f{}", line));
    for (size_t at = 0; at < expected.size(); ++at) ASSERT_EQ(map.name_at(at), expected[at]);
  }
}

TEST(PerfMap, MemoryIsBounded) {
  PerfMap map;
  map.feed("0 1 " + std::string(100'000, 'x') + "\n", 10'000);
  EXPECT_EQ(map.name_at(0).size(), PerfMap::max_line_bytes - 4);
  for (int line = 1; line < 1000; ++line) map.feed(fmt::format("{:x} 1 f\n", line), 10'000);
  EXPECT_LT(map.memory_bytes(), 10'200);
  map.feed("1 1 dropped\n", 10'000);
  EXPECT_EQ(map.name_at(1), "") << "an overridden name must not survive";
}

}  // namespace
}  // namespace corebusy
