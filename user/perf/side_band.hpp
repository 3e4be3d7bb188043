#pragma once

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
class SideBand {
 public:
  // Stays closed if the CPU is offline.
  explicit SideBand(int cpu);

  explicit operator bool() const { return static_cast<bool>(ring_); }
  // Readable as soon as there is a notice.
  [[nodiscard]] int fd() const { return event_.fd(); }
  // Returns how many the kernel had to drop.
  uint64_t drain(std::vector<ProcessEvent>& events);

 private:
  PerfEvent event_;
  Mapping ring_;
};

}  // namespace corebusy
