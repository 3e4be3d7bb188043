#include "host/cgroups.hpp"

#include <sys/stat.h>

#include "fake_host.hpp"

namespace corebusy {
namespace {

class Cgroups : public FakeHost {
 protected:
  void mount(const std::string& root, const std::string& at, const std::string& type,
             const std::string& options) {
    mounts_ +=
        fmt::format("30 25 0:26 {0} {1} rw shared:4 - {2} {2} {3}\n", root, at, type, options);
    add("/proc/self",
        {{"mountinfo", mounts_}, {"cgroup", "7:cpuset:/\n5:cpuacct:/\n3:cpu:/\n0::/"}});
    make(at);
  }
  void make(const std::string& directory) {
    std::filesystem::create_directories(host.path(directory));
  }
  uint64_t key(uint64_t hierarchy, const std::string& directory) {
    struct stat status {};
    EXPECT_EQ(stat(host.path(directory).c_str(), &status), 0) << directory;
    return hierarchy << CB_HIERARCHY_SHIFT | status.st_ino;
  }
  std::string hierarchies() {
    std::string text;
    for (const auto& found : find_hierarchies(host)) {
      text += found ? fmt::format("[{} {} {}]", found->name, found->mount, found->number) : "[]";
    }
    return text;
  }
  auto find(const char* path) { return ChosenCgroup(host, find_hierarchies(host), path).keys(); }

 private:
  std::string mounts_;
};

using Keys = std::array<uint64_t, CB_HIERARCHIES>;

TEST_F(Cgroups, NoneMounted) {
  EXPECT_EQ(hierarchies(), "[][][]");
  EXPECT_THAT(error_of([&] { find("/a"); }), testing::HasSubstr("mount cgroup2"));
}

TEST_F(Cgroups, HybridHost) {
  mount("/", "/cg/cpuset", "cgroup", "rw,cpuset");
  mount("/", "/cg/unified", "cgroup2", "rw");
  mount("/", "/cg/cpu", "cgroup", "rw,cpu");
  mount("/", "/cg/cpuacct", "cgroup", "rw,cpuacct");
  EXPECT_EQ(hierarchies(), "[v2 /cg/unified 0][v1 cpu /cg/cpu 3][v1 cpuacct /cg/cpuacct 5]");
  make("/cg/unified/a");
  make("/cg/cpu/a");
  EXPECT_EQ(find("/a"), (Keys{key(0, "/cg/unified/a"), key(3, "/cg/cpu/a"), 0}));
  EXPECT_EQ(find("a"), find("/a"));
  EXPECT_THAT(error_of([&] { find("/b"); }), testing::StartsWith("usage: no cgroup '/b'"));
}

TEST_F(Cgroups, AChosenOneIsFoundAgainWhenItIsMadeAgain) {
  mount("/", "/cg", "cgroup2", "rw");
  make("/cg/system.slice/db.service");
  const ChosenCgroup chosen(host, find_hierarchies(host), "db.service");
  std::filesystem::rename(host.path("/cg/system.slice/db.service"), host.path("/old"));
  EXPECT_EQ(chosen.keys(), Keys{});
  make("/cg/system.slice/db.service");
  EXPECT_EQ(chosen.keys(), (Keys{key(0, "/cg/system.slice/db.service"), 0, 0}));
}

TEST_F(Cgroups, AJointMountCountsOnceAndTheWidestMountWins) {
  mount("/a", "/part", "cgroup", "rw,cpu,cpuacct");
  mount("/", "/whole", "cgroup", "rw,cpu,cpuacct");
  mount("/b", "/other", "cgroup", "rw,cpu,cpuacct");
  EXPECT_EQ(hierarchies(), "[][v1 cpu /whole 3][]");
}

TEST_F(Cgroups, AMountPointMayHoldASpace) {
  mount("/", "/my\\040cgroups", "cgroup2", "rw");
  EXPECT_EQ(hierarchies(), "[v2 /my cgroups 0][][]");
}

TEST_F(Cgroups, AContainerSeesOnlyItsOwnPart) {
  mount("/box", "/cg", "cgroup2", "rw");
  make("/cg/1");
  EXPECT_EQ(find("/box/1")[0], key(0, "/cg/1"));
  EXPECT_EQ(find("/cg/1")[0], key(0, "/cg/1"));
  EXPECT_EQ(CgroupPaths(host, find_hierarchies(host)).path(key(0, "/cg/1")), "/box/1");
  EXPECT_THAT(error_of([&] { find("/box1"); }), testing::StartsWith("usage: no cgroup"));
}

TEST_F(Cgroups, PathsAreScannedForOncePerWindow) {
  mount("/", "/cg", "cgroup2", "rw");
  make("/cg/a/b");
  CgroupPaths paths(host, find_hierarchies(host));
  EXPECT_EQ(paths.path(key(0, "/cg/a/b")), "/a/b");
  EXPECT_EQ(paths.path(key(0, "/cg")), "/");
  make("/cg/early");
  make("/cg/late");
  EXPECT_EQ(paths.path(key(0, "/cg/early")), "[unnamed]");
  paths.end_window(1);
  EXPECT_EQ(paths.path(key(0, "/cg/late")), "/late");
  EXPECT_EQ(paths.path(key(0, "/cg/early")), "/early");
}

TEST_F(Cgroups, ARemovedOneKeepsItsPathForAWhile) {
  mount("/", "/cg", "cgroup2", "rw");
  constexpr uint64_t gone = uint64_t{1} << 55;
  CgroupPaths paths(host, find_hierarchies(host));
  paths.note(gone, key(0, "/cg"), "job", true);
  paths.end_window(1'000'000'000);
  EXPECT_EQ(paths.path(gone), "/job");
  paths.end_window(60'000'000'000);
  EXPECT_EQ(paths.path(gone), "[unnamed]");
}

TEST_F(Cgroups, AreFoundByTheNameThatReportsShow) {
  mount("/", "/cg", "cgroup2", "rw");
  const std::string container = "/cg/system.slice/docker-" + std::string(64, 'a') + ".scope";
  for (const std::string& directory :
       {container + "/init", std::string("/cg/system.slice/db.service/worker"),
        std::string("/cg/a/dbus.service"), std::string("/cg/b/dbus.service")})
    make(directory);
  EXPECT_EQ(find("docker:aaaaaaaaaaaa")[0], key(0, container));
  EXPECT_EQ(find("docker:aaaaaaaaaaaa/init")[0], key(0, container + "/init"));
  EXPECT_EQ(find("db.service")[0], key(0, "/cg/system.slice/db.service"));
  EXPECT_THAT(error_of([&] { find("dbus.service"); }),
              testing::HasSubstr("/a/dbus.service, /b/dbus.service"));
}

}  // namespace
}  // namespace corebusy
