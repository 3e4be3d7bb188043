#pragma once

#include <span>

#include "collect/task_collector.hpp"

namespace corebusy {

// The samples of one place in the code, in one window.
struct SampledCode {
  cb_task_key task{};
  bool is_early = false;  // in its time slice
  uint64_t samples = 0;
  double weight_ns = 0;  // by the sampler's period, until weigh_samples() has corrected it
  Activity activity;
};

// Time, and events, of an account that no sample stands for.
struct UnsampledTime {
  const Account* account;
  bool overflowed;  // its samples were taken, but did not fit the map
  double ns;
  std::vector<Count> events;
};

// The time that samples would have stood for, had they been kept.
struct MissedTime {
  double skipped_ns = 0;
  double overflowed_ns = 0;
};

// Whose time the samples share. A process's threads are pooled, so that those too short for a
// sample still count. A thread that is shown without the others must keep its own time.
enum class Pooling { ByProcess, ByThread };

// Samples say where the time went, and the accounts say how much there was. This shares each
// pool's time and events among its samples, and returns what they cannot stand for.
std::vector<UnsampledTime> weigh_samples(std::span<SampledCode> code,
                                         std::span<const Account> accounts, MissedTime missed,
                                         double period_ns, Pooling pooling);

}  // namespace corebusy
