#include "fixture.hpp"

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

TEST_F(Jit, MapInAPrivateTmpOutlivesItsProcess) {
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
  symbolizer.watch(inner);
  outer.finish();
  EXPECT_EQ(name(inner, outer.address), fmt::format("perf-{}.map written at exit", inner));
}

}  // namespace
}  // namespace corebusy
