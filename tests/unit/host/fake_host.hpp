#pragma once

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <filesystem>
#include <fstream>
#include <map>

#include "errors.hpp"
#include "host/topology.hpp"

namespace corebusy {

// A sysfs and procfs of the test's own making.
class FakeHost : public testing::Test {
 protected:
  using Files = std::map<std::string, std::string>;

  ~FakeHost() override { std::filesystem::remove_all(host.path("")); }

  void add(const std::string& directory, const Files& files) {
    for (const auto& [name, content] : files) {
      const std::filesystem::path path = host.path(fmt::format("{}/{}", directory, name));
      std::filesystem::create_directories(path.parent_path());
      std::ofstream(path) << content << '\n';
    }
  }
  void add_pmu(const std::string& name, const Files& files) {
    add(fmt::format("{}/{}", pmu_directory, name), files);
  }
  void add_cpu(int cpu, const Files& files) {
    add(fmt::format("/sys/devices/system/cpu/cpu{}", cpu), files);
  }
  void add_hybrid_pmus() {
    add_pmu("cpu_core", {{"type", "4"}, {"cpus", "0-3"}});
    add_pmu("cpu_atom", {{"type", "10"}, {"cpus", "4-7"}});
    for (const char* name : {"cpu_core", "cpu_atom"}) {
      add_pmu(name, {{"format/event", "config:0-7"}, {"events/cpu-cycles", "event=0x3c"}});
    }
  }

  const Host host{new_directory()};

 private:
  static std::string new_directory() {
    std::string path = testing::TempDir() + "corebusy-host-XXXXXX";
    if (mkdtemp(path.data()) == nullptr) throw system_error("cannot create " + path);
    return path;
  }
};

}  // namespace corebusy
