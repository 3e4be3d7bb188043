#pragma once

#include <string>
#include <vector>

#include "model/activity.hpp"
#include "model/task.hpp"

namespace corebusy {

struct Frame {
  std::string dso;
  std::string symbol;
  bool kernel = false;
  bool resolved = false;
  bool generated = false;  // by a JIT compiler, which may name it later

  auto operator<=>(const Frame&) const = default;
};

// One sample, or all those of one place in the code.
struct CodeWindow {
  Task task;
  int cpu = -1;
  std::vector<uint32_t> stack;  // indexes into Window::frames, innermost first; never empty
  uint64_t samples = 0;
  uint64_t weight_ns = 0;     // the CPU time that the samples stand for
  uint64_t interval_ns = 0;   // their intervals, without long idle gaps
  uint64_t unix_time_ns = 0;  // of a single sample
  Activity activity;          // its events are empty unless they were chosen
  uint64_t occurrences = 0;   // of Run::sample_on, that the samples stand for
};

// Code that got its name after it was sampled.
struct Renaming {
  Frame from;
  std::string symbol;
};

}  // namespace corebusy
