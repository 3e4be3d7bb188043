#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include <csignal>

#include "fixture.hpp"

namespace corebusy {
namespace {

using FileIdentity = SymbolsTest;
using testing::StartsWith;

TEST_F(FileIdentity, ReplacedProgramKeepsItsOwnNames) {
  build("app", "before");
  build("next", "after");
  Child old_run("./app");
  run("mv next app");
  symbolizer.watch(old_run.pid);
  EXPECT_EQ(name_after_run("./app"), "app after");
  EXPECT_EQ(name(old_run.pid, old_run.address), "app before");
}

TEST_F(FileIdentity, WhatTookThePathIsNotRead) {
  assemble("a.so", "function before, 16");
  assemble("b.so", "function after, 16");
  const CodeMapping announced = mapping_of("a.so");
  run("mv b.so a.so");
  symbolizer.on_map(gone_pid, announced, 1);
  EXPECT_THAT(name(gone_pid, code_address("a.so")), StartsWith("a.so 0x"));
}

TEST_F(FileIdentity, RewriteInPlaceNeverGivesTheOtherContentsName) {
  assemble("first.so", "function before, 16");
  assemble("second.so", "function after_it, 16");
  const uint64_t code = code_address("first.so");
  run("cp first.so a.so");
  symbolizer.on_map(gone_pid, mapping_of("a.so"), second_ns);
  EXPECT_EQ(name(gone_pid, code), "a.so before");
  run("cp second.so a.so");
  symbolizer.on_map(gone_pid + 1, mapping_of("a.so"), 2 * second_ns);
  EXPECT_EQ(name(gone_pid + 1, code, 3 * second_ns), "a.so after_it");
  EXPECT_THAT(name(gone_pid, code), StartsWith("a.so 0x"));
  run("cp first.so a.so");
  symbolizer.on_map(gone_pid + 2, mapping_of("a.so"), 2 * second_ns + 1);
  EXPECT_NE(name(gone_pid + 2, code, 3 * second_ns), "a.so after_it");
}

TEST_F(FileIdentity, ReusedInodeNumberIsToldByItsGeneration) {
  assemble("a.so", "function entry, 16");
  long generation = 0;
  if (ioctl(Fd(open("a.so", O_RDONLY)).get(), FS_IOC_GETVERSION, &generation) != 0) {
    GTEST_SKIP() << "the temporary directory's file system does not tell inode generations";
  }
  CodeMapping mapping = mapping_of("a.so");
  mapping.inode_generation = generation;
  symbolizer.on_map(gone_pid, mapping, 1);
  mapping.inode_generation = generation + 1;
  symbolizer.on_map(gone_pid + 1, mapping, 1);
  EXPECT_EQ(name(gone_pid, code_address("a.so")), "a.so entry");
  EXPECT_THAT(name(gone_pid + 1, code_address("a.so")), StartsWith("a.so 0x"));
}

TEST_F(FileIdentity, ProgramOnAnOverlayResolves) {
  run("mkdir lower upper merged");
  build("lower/app", "hot");
  EXPECT_EQ(
      name_while_running("unshare -rm sh -c 'mount -t tmpfs none upper && mkdir upper/d upper/w "
                         "&& mount -t overlay none -o lowerdir=lower,upperdir=upper/d,"
                         "workdir=upper/w merged && exec merged/app'"),
      "app hot");
}

TEST_F(FileIdentity, CopyOfAFileThatIsRewrittenNamesOnlyItsOwnTime) {
  assemble("first.so", "function before, 16");
  assemble("second.so", "function after_it, 16");
  const uint64_t code = code_address("first.so");
  const std::string path = fmt::format("/dev/shm/corebusy-{}.so", getpid());
  const auto map_anew = [&](const std::string& content, uint32_t pid) {
    run(fmt::format("cp {} {}", content, path));
    symbolizer.on_map(pid, mapping_of(path), kernel_clock_ns());
    return kernel_clock_ns();
  };
  const uint64_t first_ns = map_anew("first.so", gone_pid);
  EXPECT_EQ(symbolizer.resolve(gone_pid, code, first_ns).symbol, "before");
  run("sleep 0.02");  // file times are coarse
  const uint64_t second_map_ns = map_anew("second.so", gone_pid + 1);
  EXPECT_EQ(symbolizer.resolve(gone_pid + 1, code, second_map_ns).symbol, "after_it");
  EXPECT_EQ(symbolizer.resolve(gone_pid, code, first_ns).symbol, "before");
  std::filesystem::remove(path);
}

TEST_F(FileIdentity, ProgramInAMemfdResolves) {
  build("app", "hot");
  const Fd memory(memfd_create("packed", 0));
  write_all(memory.get(), read_file("app").value_or(""), "memfd");
  EXPECT_EQ(name_after_run(fmt::format("/proc/self/fd/{}", memory.get())), "memfd:packed hot");
}

TEST_F(FileIdentity, FifoTruncatedAndLeasedFilesDoNotBlock) {
  assemble("cut.so", "function entry, 16");
  const uint64_t code = code_address("cut.so");
  run("mkfifo fifo && cp cut.so leased.so");
  const Fd lease(open("leased.so", O_RDWR));
  const auto previous_handler = signal(SIGIO, SIG_IGN);
  ASSERT_EQ(fcntl(lease.get(), F_SETLEASE, F_WRLCK), 0);
  symbolizer.on_map(gone_pid, mapping_of("fifo"), 1);
  symbolizer.on_map(gone_pid + 1, mapping_of("cut.so"), 1);
  symbolizer.on_map(gone_pid + 2, mapping_of("leased.so"), 1);
  run("truncate -s 100 cut.so");
  EXPECT_THAT(name(gone_pid, code), StartsWith("fifo 0x"));
  EXPECT_THAT(name(gone_pid + 1, code), StartsWith("cut.so 0x"));
  EXPECT_THAT(name(gone_pid + 2, code), StartsWith("leased.so 0x"));
  signal(SIGIO, previous_handler);
}

TEST_F(FileIdentity, DescriptorsAreBoundedAndGivenBack) {
  assemble("a.so", "function entry, 16");
  const size_t before = open_descriptors();
  for (uint32_t i = 0; i < 700; ++i) {
    const std::string copy = fmt::format("{}.so", i);
    std::filesystem::copy_file("a.so", copy);
    symbolizer.on_map(gone_pid + i, mapping_of(copy), clock_ns());
    symbolizer.on_exit(gone_pid + i);
  }
  EXPECT_LE(open_descriptors(), before + 512);
  EXPECT_EQ(name(gone_pid, code_address("a.so")), "0.so entry") << "it is reopened";
  run("rm *.so");
  symbolizer.forget_before(clock_ns());
  symbolizer.forget_before(clock_ns());
  EXPECT_EQ(open_descriptors(), before);
}

}  // namespace
}  // namespace corebusy
