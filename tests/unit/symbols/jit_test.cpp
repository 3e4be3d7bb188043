#include <sys/mman.h>

#include "fixture.hpp"
#include "symbols/late_map.hpp"

namespace corebusy {
namespace {

class Jit : public SymbolsTest {
 protected:
  void SetUp() override {
    std::filesystem::remove(map);
    symbolizer.on_map(pid, {.start = 0x1000, .length = 0x1000, .path = "//anon"}, 1);
  }
  void TearDown() override {
    std::filesystem::remove(map);
    std::filesystem::remove(map + ".target");
  }
  std::string symbol(uint64_t address) {
    symbolizer.refresh_jit_maps();
    return symbolizer.resolve(pid, address, 2).symbol;
  }

  const uint32_t pid = getpid();
  const std::string dso = fmt::format("perf-{}.map", pid);
  const std::string map = "/tmp/" + dso;
};

TEST_F(Jit, LateLineNamesThePlaceholderOnce) {
  EXPECT_EQ(name(pid, 0x1008), dso + " 0x1008");
  write(map, "1000 10 late na");
  EXPECT_TRUE(symbolizer.refresh_jit_maps().empty());
  write(map, "me\n", std::ios::app);
  EXPECT_THAT(symbolizer.refresh_jit_maps(),
              testing::ElementsAre(testing::FieldsAre(dso, "0x1008", "late name")));
  EXPECT_TRUE(symbolizer.refresh_jit_maps().empty());
  EXPECT_EQ(name(pid, 0x1008), dso + " late name");
}

TEST_F(Jit, LateLineNamesEveryAddressOfALargeProgram) {
  constexpr uint64_t start = 0x100000;
  constexpr uint64_t size = 50'000;
  symbolizer.on_map(pid, {.start = start, .length = size, .path = "//anon"}, 1);
  for (uint64_t i = 0; i < 2 * size; i++) symbolizer.resolve(pid, start + i * 7 % size, 2);
  write(map, fmt::format("{:x} {:x} large\n", start, size));
  EXPECT_EQ(symbolizer.refresh_jit_maps().size(), size);
}

TEST_F(Jit, CodeInAFileThatIsStillBeingWritten) {
  write("code", "first");
  symbolizer.on_map(pid, mapping_of("code"), 1);
  write("code", " and more", std::ios::app);
  write(map, "100000 10 in a file\n");
  EXPECT_EQ(symbol(0x100000), "in a file");
}

TEST_F(Jit, RewrittenMapIsReadFromItsStart) {
  write(map, "1000 10 old\n");
  EXPECT_EQ(symbol(0x1000), "old");
  write(map, "1010 10 new and longer\n");
  EXPECT_EQ(symbol(0x1000), "0x1000");
  EXPECT_EQ(symbol(0x1010), "new and longer");
}

TEST_F(Jit, LinksFifosAndHugeFilesAreRefused) {
  write(map + ".target", "1000 10 secret\n");
  for (const std::string make : {"ln -s $m.target $m", "ln $m.target $m", "mkfifo $m",
                                 "cp $m.target $m && truncate -s 1T $m"}) {
    run(fmt::format("m={}; rm -f $m; {}", map, make));
    EXPECT_EQ(symbol(0x1000), "0x1000") << make;
  }
  run(fmt::format("cp {0}.target {0}", map));
  EXPECT_EQ(symbol(0x1000), "secret");
}

TEST_F(Jit, MapOfAnotherUserIsRefused) {
  if (geteuid() != 0) GTEST_SKIP() << "only root can give a file away";
  write(map, "1000 10 planted\n");
  ASSERT_EQ(chown(map.c_str(), 12345, 12345), 0);
  EXPECT_EQ(symbol(0x1000), "0x1000");
}

TEST_F(Jit, MapFromBeforeTheProcessIsRefused) {
  write(map, "1000 10 stale\n");
  run("touch -d '1 day ago' " + map);
  EXPECT_EQ(symbol(0x1000), "0x1000");
  run("touch " + map);
  EXPECT_EQ(symbol(0x1000), "stale");
}

TEST_F(Jit, ChildTakesOnlyUnambiguousNamesFromItsParent) {
  symbolizer.on_fork(pid, gone_pid, 2);
  write(map, "1000 10 kept\n1010 10 old\n1010 10 new\n");
  EXPECT_EQ(symbolizer.resolve(gone_pid, 0x1000, 3).symbol, "kept");
  EXPECT_EQ(symbolizer.resolve(gone_pid, 0x1010, 3).symbol, "0x1010");
}

TEST_F(Jit, LateMapNamesOnlyTheProcessThatWasRecorded) {
  void* page = mmap(nullptr, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  const std::vector<uint64_t> addresses{reinterpret_cast<uint64_t>(page), 0x1000};
  write(map, fmt::format("{:x} 10 late\n1000 10 not mapped\n", addresses[0]));
  const uint64_t age_ns =
      clock_ns(CLOCK_BOOTTIME) - process_folders().origin(pid).value_or(ProcessOrigin()).start_ns;
  const RecordedProcess recorded{.boot_id = Host().text("/proc/sys/kernel/random/boot_id"),
                                 .pid = pid,
                                 .start_ns = kernel_clock_ns() - age_ns,
                                 .sampled_unix_ns = clock_ns(CLOCK_REALTIME)};
  const auto names_if = [&](auto member, auto value) {
    RecordedProcess process = recorded;
    process.*member = value;
    return names_from_late_map(process, addresses);
  };
  const std::map<uint64_t, std::string> late{{addresses[0], "late"}};
  EXPECT_EQ(names_from_late_map(recorded, addresses), late);
  EXPECT_EQ(names_if(&RecordedProcess::start_ns, 0), late);
  EXPECT_TRUE(names_if(&RecordedProcess::boot_id, "another").empty());
  EXPECT_TRUE(names_if(&RecordedProcess::boot_id, "").empty());
  EXPECT_TRUE(names_if(&RecordedProcess::pid, gone_pid).empty());
  EXPECT_TRUE(names_if(&RecordedProcess::start_ns, recorded.start_ns - second_ns).empty());
  EXPECT_TRUE(
      names_if(&RecordedProcess::sampled_unix_ns, recorded.sampled_unix_ns - age_ns - second_ns)
          .empty());
  munmap(page, 4096);
}

TEST_F(Jit, MapInAPrivateTmpOutlivesItsProcess) {
  if (geteuid() != 0) GTEST_SKIP() << "only root can keep another namespace's /tmp";
  write("jit.c", R"(
#include <stdio.h>
#include <sys/mman.h>
int main(void) {
  unsigned long code = (unsigned long)mmap(0, 4096, PROT_EXEC, MAP_PRIVATE | MAP_ANON, -1, 0);
  printf("%lx\n", code); fflush(stdout); getchar();
  fprintf(fopen("/tmp/perf-1.map", "w"), "%lx 10 written at exit\n", code);
}
)");
  run("gcc jit.c -o jit");
  Child outer("unshare -rmpf sh -c 'mount -t tmpfs none /tmp && exec ./jit'");
  uint32_t inner = 0;
  for (const std::string& entry : list_directory("/proc")) {
    const std::string status = read_file("/proc/" + entry + "/status").value_or("");
    if (status.find(fmt::format("\nPPid:\t{}\n", outer.pid)) == std::string::npos) continue;
    inner = parse_number<uint32_t>(entry).value_or(0);
  }
  EXPECT_FALSE(symbolizer.resolve(inner, outer.address, clock_ns()).resolved);
  outer.finish();
  EXPECT_EQ(symbolizer.refresh_jit_maps().size(), 1);
  EXPECT_EQ(name(inner, outer.address), fmt::format("perf-{}.map written at exit", inner));
}

}  // namespace
}  // namespace corebusy
