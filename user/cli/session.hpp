#pragma once

#include <list>

#include "base/event_loop.hpp"
#include "cli/child.hpp"
#include "cli/options.hpp"
#include "cli/window_filter.hpp"
#include "collect/collector.hpp"

namespace corebusy {

// Returns the limit as it was.
rlimit raise_open_file_limit();

// Drives a collector by the clock, by signals and by the wrapped command, until the run ends.
class Session {
 public:
  struct Listeners {
    std::function<void(const Window&)> on_window;
    std::function<void()> on_report_wanted = [] {};  // SIGUSR1, after a window
    std::function<void()> on_resize = [] {};
    std::function<void()> on_end = [] {};
    bool shows_progress = true;
    bool starts_with_window = false;
  };

  // Blocks the signals that we act on. They stay pending until run() reads them.
  explicit Session(const Options& options);

  // Starts measuring, or starts anew. The result lives until the next call.
  const Run& start(const Plan& plan);
  // Returns the wrapped command's exit status, or 0.
  int run(Listeners listeners);

  [[nodiscard]] EventLoop& loop() { return loop_; }
  // Ends the current window, unless it is still shorter than `least_ns`.
  void collect_now(uint64_t least_ns = 0);
  void end();

 private:
  void collect(bool ends_interval, bool is_last);
  [[nodiscard]] bool is_warming_up() const { return runs_ < options_.warmup || delay_end_ns_ > 0; }
  void schedule();
  void on_alarm();
  void on_attention();
  void on_signal();
  void on_child_ended();
  void watch_targets();
  void announce_ready() const;
  // Sends the wrapped command SIGTERM once the time of -d or -n is up. Returns its exit status.
  int wait_for_child();

  const Options& options_;
  Inheritance inheritance_;
  Fd signals_;
  EventLoop loop_;
  Watch signal_watch_;
  Alarm alarm_;
  Alarm attention_pause_;
  std::optional<Collector> collector_;
  std::optional<Watch> attention_;
  std::list<std::pair<Fd, std::optional<Watch>>> targets_;
  std::optional<Child> child_;
  Listeners listeners_;
  WindowFilter filter_{options_.tids};

  uint64_t start_ns_ = 0;
  uint64_t delay_end_ns_ = 0;  // 0 once it is over
  uint64_t end_ns_ = 0;        // 0 if none is set
  uint64_t next_report_ns_ = 0;
  uint64_t last_window_ns_ = 0;
  uint64_t last_attention_ns_ = 0;
  uint64_t next_progress_ns_ = 0;
  uint64_t intervals_ = 0;
  uint64_t runs_ = 0;
  size_t live_targets_ = 0;
  bool interrupted_ = false;
  bool time_ran_out_ = false;
  bool ended_ = false;
};

}  // namespace corebusy
