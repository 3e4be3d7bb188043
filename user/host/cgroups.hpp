#pragma once

#include <array>
#include <cstdint>
#include <set>
#include <unordered_map>

#include "bpf/shared.h"
#include "host/host.hpp"

namespace corebusy {

struct Hierarchy {
  std::string name;   // "v2", "v1 cpu" or "v1 cpuacct"
  std::string mount;  // where it is mounted
  std::string root;   // the path that reports give to the cgroup that is mounted there
  uint64_t number = 0;
};

// In the order that the BPF programs use. A joint cpu,cpuacct mount is listed only as cpu.
using Hierarchies = std::array<std::optional<Hierarchy>, CB_HIERARCHIES>;
Hierarchies find_hierarchies(const Host& host);

// The cgroup that the user named. It stays chosen when it is removed and made again.
class ChosenCgroup {
 public:
  // `text` is a directory, a path below the hierarchies' roots, a short name, or a container's id.
  // Throws if there is no such cgroup.
  ChosenCgroup(const Host& host, const Hierarchies& hierarchies, std::string_view text);

  // Its present key in each hierarchy, or 0 where it is gone or was not there at first.
  std::array<uint64_t, CB_HIERARCHIES> keys() const;

 private:
  struct Directory {
    std::string path;
    uint64_t device = 0;
    uint64_t hierarchy = 0;

    uint64_t key() const;
  };

  bool find(const Host& host, const Hierarchies& hierarchies, std::string_view path);

  std::array<Directory, CB_HIERARCHIES> directories_;
};

// Paths by key, also for cgroups removed a moment ago.
class CgroupPaths {
 public:
  CgroupPaths(Host host, Hierarchies hierarchies);

  void note(uint64_t key, uint64_t parent, std::string name, bool removed);
  std::string path(uint64_t key);
  // The paths of the containers, pods or units that reports show under this name, or whose id
  // starts so.
  std::set<std::string> labelled(std::string_view label);
  // Forgets cgroups that have been gone for a while, and allows one more scan.
  void end_window(uint64_t now_ns);

 private:
  struct Entry {
    uint64_t parent = 0;  // 0 for the top of a mount, whose name is a whole path
    std::string name;
    uint64_t forget_ns = 0;
    bool seen_in_scan = false;
  };

  std::optional<std::string> known_path(uint64_t key) const;
  void scan();
  void scan_below(const std::string& directory, uint64_t key, uint64_t hierarchy);
  void forget_later(uint64_t key);

  Host host_;
  Hierarchies hierarchies_;
  std::unordered_map<uint64_t, Entry> entries_;
  std::vector<uint64_t> removed_;
  uint64_t now_ns_ = 0;
  bool may_scan_ = true;
};

}  // namespace corebusy
