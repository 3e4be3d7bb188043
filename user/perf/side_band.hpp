#pragma once

#include <array>
#include <string>
#include <vector>

#include "base/mapping.hpp"
#include "perf/perf_event.hpp"

namespace corebusy {

struct ProcessEvent {
  enum class Kind { Fork, Exec, Map, Exit };

  Kind kind = Kind::Fork;
  uint64_t time_ns = 0;
  uint32_t pid = 0;
  uint32_t parent = 0;
  struct {
    uint64_t start, length, file_offset;
    uint32_t device_major, device_minor;
    uint64_t inode, inode_generation;
  } map{};
  std::string path;
};

// The kernel's notices of forks, execs, code mappings and exits on one CPU.
//
// Waking a reader costs the process that caused the notice an interrupt. So the ring of notices
// wakes nobody until it fills up, and a second, tiny one serves as a doorbell: it gets the same
// notices and wakes for each, but has room for only a few until it is armed again.
class SideBand {
 public:
  // Stays closed if the CPU is offline.
  explicit SideBand(int cpu);

  explicit operator bool() const { return static_cast<bool>(notices_.memory); }
  // One is readable when the ring is filling up, the other when the bell has rung.
  [[nodiscard]] std::array<int, 2> fds() const { return {notices_.event.fd(), bell_.event.fd()}; }
  // Returns how many the kernel had to drop.
  uint64_t drain(std::vector<ProcessEvent>& events);
  // Makes the next notice ring the bell.
  void arm_bell();

 private:
  struct Ring {
    PerfEvent event;
    Mapping memory;
  };

  enum class Purpose { Notices, Bell };

  static Ring open_ring(int cpu, Purpose purpose);

  Ring notices_;
  Ring bell_;
};

}  // namespace corebusy
