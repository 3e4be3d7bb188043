#include <gtest/gtest.h>

#include "recorded.hpp"
#include "shown.hpp"

namespace corebusy {
namespace {

TEST(Scale, Rows1024Cpus) {
  const std::vector<Window> windows{large_window({.cpus = 1024})};
  const Shown by_cpu(large_run(), stat_by("cpu"), windows);
  const Lines rows = by_cpu.rows("cpu freq_mhz cpu_percent nmi_count");
  ASSERT_EQ(rows.size(), 1024);
  for (int n = 0; n < 1024; n++) ASSERT_EQ(rows[n], fmt::format("{0} {1} 50 {0}", n, 2000 + n));
  EXPECT_EQ(by_cpu.total("freq_mhz cpu_percent nmi_count"), "2511.5 50 523776");
  const Lines cores = Shown(large_run(), stat_by("core"), windows).rows("socket core freq_mhz");
  EXPECT_EQ(cores.size(), 512);
  EXPECT_EQ(cores.back(), "15 31 3022.5");
  for (const char* key : {"socket", "node"}) {
    const Lines groups = Shown(large_run(), stat_by(key), windows).rows("freq_mhz cpu_time_s");
    EXPECT_EQ(groups.size(), 16);
    EXPECT_EQ(groups.back(), "2991.5 32");
  }
}

TEST(Scale, Rows100000TasksIn10000CgroupsFromARecording) {
  const Recording recording =
      opened(written(large_run(), {large_window({1024, 100'000, 10'000})}).bytes);
  const Shown by_process(recording.run, stat_by("process"), recording.windows);
  ASSERT_EQ(by_process.report.rows.size(), 100'000);
  for (int n = 0; const Row& row : by_process.report.rows) {
    ASSERT_EQ(row.comm, "task" + std::to_string(n));
    ASSERT_NEAR(row.usage.freq_mhz().value(), 1000 + n % 10'000 % 3000, 1e-6);
    ASSERT_EQ(row.key.pid, ++n);
  }
  EXPECT_EQ(by_process.total("cpu_time_s cpu_percent"), "100 10000");
  EXPECT_EQ(by_process.report.period.lost.keys, 0);

  Lines cgroups =
      Shown(recording.run, stat_by("cgroup"), recording.windows).rows("name freq_mhz cpu_percent");
  Lines expected(10'000);
  for (int n = 0; n < 10'000; n++) expected[n] = fmt::format("{}.service {} 1", n, 1000 + n % 3000);
  std::ranges::sort(cgroups);
  std::ranges::sort(expected);
  EXPECT_EQ(cgroups, expected);
}

}  // namespace
}  // namespace corebusy
