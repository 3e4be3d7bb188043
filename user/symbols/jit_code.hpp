#pragma once

#include <memory>
#include <optional>
#include <set>
#include <vector>

#include "symbols/byte_source.hpp"
#include "symbols/directory_pool.hpp"
#include "symbols/perf_map.hpp"
#include "symbols/procfs.hpp"
#include "symbols/symbolizer.hpp"

namespace corebusy {

// What the generated code of all processes uses together.
struct JitUsage {
  size_t name_bytes = 0;
  size_t placeholders = 0;
};

// Names the generated code of one process from its /tmp/perf-PID.map.
class JitCode {
 public:
  // Captures what is needed to find the map after the process has gone.
  JitCode(uint32_t pid, DirectoryPool& directories, JitUsage& usage);
  ~JitCode();
  JitCode(const JitCode&) = delete;
  JitCode& operator=(const JitCode&) = delete;

  CodeName resolve(uint64_t address);
  // Appends the placeholders that now have names.
  void refresh(std::vector<LateName>& names);

 private:
  [[nodiscard]] Fd open_map() const;
  [[nodiscard]] bool is_trusted_owner(uint32_t user) const;
  void read_new_lines();

  uint32_t pid_;
  JitUsage& usage_;
  std::string dso_;
  std::optional<ProcessStatus> status_;
  std::shared_ptr<const Fd> tmp_;
  PerfMap map_;
  FileVersion version_read_;
  std::string last_bytes_read_;
  bool read_since_refresh_ = false;
  bool grew_since_refresh_ = false;
  std::set<uint64_t> placeholders_;
};

}  // namespace corebusy
