#include "host/cgroups.hpp"

#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "fake_host.hpp"
#include "model/cgroup_names.hpp"

namespace corebusy {
namespace {

class Cgroups : public FakeHost {
 protected:
  void mount(const std::string& root, const std::string& at, const std::string& type,
             const std::string& options) {
    make(at);
    struct stat status {};
    stat(host.path(at).c_str(), &status);
    mounts_ +=
        fmt::format("30 25 {0}:{1} {2} {3} rw shared:4 - {4} {4} {5}\n", major(status.st_dev),
                    minor(status.st_dev), root, fmt::join(split(at, " "), "\\040"), type, options);
    add("/proc/self",
        {{"mountinfo", mounts_}, {"cgroup", "7:cpuset:/\n5:cpuacct:/\n3:cpu:/\n0::/"}});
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
  mount("/", "/my cgroups", "cgroup2", "rw");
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

TEST_F(Cgroups, InANamespaceTheHostsTreeWinsAndHasTheHostsPaths) {
  mount("/", "/own", "cgroup2", "rw");
  mount("/../../other.slice", "/part", "cgroup2", "rw");
  mount("/../..", "/host", "cgroup2", "rw");
  make("/host/system.slice/x");
  EXPECT_EQ(CgroupPaths(host, find_hierarchies(host)).path(key(0, "/host/system.slice/x")),
            "/system.slice/x");
  EXPECT_EQ(find("/system.slice/x")[0], key(0, "/host/system.slice/x"));
}

TEST_F(Cgroups, AHiddenMountIsPassedOver) {
  mount("/", "/cg/cpu", "cgroup", "rw,cpu");
  mount("/", "/cg", "cgroup2", "rw");
  mount("/box", "/cg", "cgroup2", "rw");
  std::filesystem::remove(host.path("/cg/cpu"));
  EXPECT_EQ(hierarchies(), "[v2 /cg 0][][]");
  EXPECT_EQ(CgroupPaths(host, find_hierarchies(host)).path(key(0, "/cg")), "/box");
}

TEST_F(Cgroups, AContainerIsFoundByItsIdOrTheStartOfIt) {
  mount("/", "/cg", "cgroup2", "rw");
  const std::string id = "abc1" + std::string(60, '0');
  const std::string container = "/cg/libpod-" + id + ".scope";
  make(container + "/container");
  make("/cg/libpod-conmon-" + id + ".scope");
  make("/cg/docker/abc2" + std::string(60, '0'));
  for (const std::string& text :
       {id, id.substr(0, 12), id.substr(0, 4), "podman:" + id, "podman://" + id})
    EXPECT_EQ(find(text.c_str())[0], key(0, container)) << text;
  EXPECT_THAT(error_of([&] { find("abc"); }), testing::HasSubstr("could be any of"));
  for (const char* text : {"docker:abc1", "bc1", "podman:", "x/abc1", "a/b:abc1"})
    EXPECT_THAT(error_of([&] { find(text); }), testing::StartsWith("usage: no cgroup")) << text;
}

TEST(CgroupNames, SlicesWithColonsAndLxc) {
  const std::string id = "0123456789ab" + std::string(52, 'f');
  const std::string pod = "/kubepods-burstable-pod1a2b3c4d_0000_1111_2222_333344445555.slice";
  EXPECT_EQ(cgroup_label("/containerd.service" + pod + ":cri-containerd:" + id),
            "pod:1a2b3c4d/containerd:0123456789ab");
  EXPECT_EQ(cgroup_label("/system.slice:docker:" + id + "/init"), "docker:0123456789ab/init");
  EXPECT_EQ(cgroup_label("/lxc/100/ns/cron.service"), "lxc:100/ns/cron.service");
  EXPECT_EQ(cgroup_label("/lxc.payload/web"), "lxc:web");
  EXPECT_EQ(short_cgroup_name("/lxc.monitor/100"), "");
  EXPECT_EQ(short_cgroup_name("/lxc"), "");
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
