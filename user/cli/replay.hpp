#pragma once

#include "cli/excerpt.hpp"
#include "cli/late_names.hpp"
#include "cli/task_filter.hpp"

namespace corebusy {

// A recording, cut to the time, CPUs, tasks and intervals that the options ask for. Views see it
// as if only that had been recorded.
class Replay {
 public:
  Replay(const std::string& path, const Options& options);

  [[nodiscard]] const Run& run() const { return run_; }
  [[nodiscard]] bool narrows_tasks() const { return tasks_.is_set(); }
  // Throws an Error that says how to record what is missing.
  void require_what_is_asked_for() const;
  void play(const std::function<void(const Window&)>& take);

 private:
  void play_windows(const std::function<void(const Window&)>& take);
  void keep_chosen_cpus(Window& window);

  const std::string& path_;
  const Options& options_;
  Excerpt excerpt_;
  TaskFilter tasks_;
  Run run_;
  LateNames late_names_;
  bool splits_runs_;  // only parts of the command's runs are shown, so its times do not apply
  bool found_chosen_cpu_ = false;
};

}  // namespace corebusy
