#pragma once

#include <map>

#include "cli/options.hpp"
#include "model/window.hpp"

namespace corebusy {

// Names a recording's generated code from perf maps that were written after it, as Java's are.
class LateNames {
 public:
  using Process = std::pair<int, uint64_t>;  // its PID and its start

  LateNames(std::string path, const Options& options, const Run& run);

  // The first window that could gain a name makes this object read ahead through the chosen time,
  // so that each map is parsed once. A pipe cannot be read twice, and gets no names.
  void apply_to(Window& window);

 private:
  void read_ahead();

  std::string path_;
  const Options& options_;
  std::string boot_id_;
  bool may_find_names_;
  bool has_read_ahead_ = false;
  std::map<Process, std::map<uint64_t, std::string>> names_;  // by address
};

}  // namespace corebusy
