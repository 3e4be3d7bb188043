#pragma once

#include <cstdint>

#include "host/host.hpp"

namespace corebusy {

struct ProcessStatus {
  uint32_t namespace_pid = 0;  // the PID that the process itself sees
  uint32_t file_owner = 0;     // who owns the files that it creates
  bool ended = false;          // only its zombie is left
};

struct ProcessOrigin {
  uint32_t parent = 0;  // as /proc numbers it
  bool has_executed = false;
  uint64_t start_ns = 0;     // on our CLOCK_BOOTTIME, rounded down to a tick
  uint64_t stack_start = 0;  // a fork keeps this address, and an exec randomises it
};

// Reads a /proc/PID/stat line. Its columns are those after the name, which may hold anything.
std::optional<ProcessOrigin> parse_process_origin(std::string_view line);

// Finds the processes of our PID namespace in /proc, even if that was mounted for an outer one.
class ProcessFolders {
 public:
  explicit ProcessFolders(Host host);

  // The path of one of a process's entries, such as "maps". Empty if the process is not shown.
  [[nodiscard]] std::string path(uint32_t pid, std::string_view entry) const;
  // The same entry of its other threads. Only they answer once the main thread has ended.
  [[nodiscard]] std::vector<std::string> thread_paths(uint32_t pid, std::string_view entry) const;

  [[nodiscard]] std::optional<ProcessStatus> status(uint32_t pid) const;
  [[nodiscard]] std::optional<ProcessOrigin> origin(uint32_t pid) const;
  // The parent, if the process is a fork of it and neither has run another program since.
  [[nodiscard]] std::optional<uint32_t> forked_from(uint32_t pid) const;

 private:
  [[nodiscard]] std::optional<uint32_t> shown_pid(uint32_t pid) const;

  Host host_;
  bool proc_is_ours_;
};

// How far our time namespace puts a clock, "monotonic" or "boottime", ahead of the kernel's.
int64_t clock_offset_ns(const Host& host, std::string_view clock);

}  // namespace corebusy
