#pragma once

#include <sys/resource.h>

#include <csignal>
#include <optional>
#include <string>
#include <vector>

#include "model/window.hpp"

namespace corebusy {

// Process settings as they were before we changed them. A wrapped command gets these back.
struct Inheritance {
  sigset_t blocked_signals;
  rlimit open_files;
  sighandler_t child_signal_action;
};

// The wrapped command.
class Child {
 public:
  // If the command cannot be run, prints why, and status() is 126 or 127.
  Child(const std::vector<std::string>& command, const Inheritance& inheritance);

  // The exit status as a shell gives it; nothing while the command runs.
  [[nodiscard]] std::optional<int> status() const { return status_; }
  // Nothing if it never ran.
  [[nodiscard]] const std::optional<CommandResult>& result() const { return result_; }

  // True if it has ended.
  bool reap();
  void signal(int number) const;

 private:
  pid_t pid_ = 0;
  uint64_t start_ns_ = 0;
  std::optional<int> status_;
  std::optional<CommandResult> result_;
};

}  // namespace corebusy
