#include "cli/session.hpp"

#include <fmt/format.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>

#include <algorithm>

#include "base/clock.hpp"
#include "base/error.hpp"
#include "base/patience.hpp"
#include "base/sink.hpp"
#include "cli/messages.hpp"
#include "host/processes.hpp"

namespace corebusy {
namespace {

// Signals are blocked rather than handled, so that a wrapped command inherits the dispositions.
Fd take_over_process(Command command, Inheritance& inheritance) {
  sigset_t wanted;
  sigemptyset(&wanted);
  for (const int number : {SIGINT, SIGTERM, SIGUSR1, SIGCHLD, SIGWINCH}) sigaddset(&wanted, number);
  if (command == Command::Top) sigaddset(&wanted, SIGQUIT);  // the terminal must be restored
  struct sigaction hangup {};
  sigaction(SIGHUP, nullptr, &hangup);
  if (hangup.sa_handler != SIG_IGN) sigaddset(&wanted, SIGHUP);  // else we are under nohup
  // If SIGCHLD were ignored, the kernel would discard the wrapped command's exit status.
  inheritance.child_signal_action = std::signal(SIGCHLD, SIG_DFL);
  sigset_t blocked = wanted;
  sigaddset(&blocked, SIGPIPE);
  sigaddset(&blocked, SIGXFSZ);
  sigprocmask(SIG_BLOCK, &blocked, &inheritance.blocked_signals);

  inheritance.open_files = raise_open_file_limit();
  Fd signals(signalfd(-1, &wanted, SFD_CLOEXEC | SFD_NONBLOCK));
  if (!signals) throw system_error("cannot wait for signals");
  return signals;
}

}  // namespace

rlimit raise_open_file_limit() {
  rlimit original{};
  getrlimit(RLIMIT_NOFILE, &original);
  const rlimit highest{original.rlim_max, original.rlim_max};
  setrlimit(RLIMIT_NOFILE, &highest);
  return original;
}

Session::Session(const Options& options)
    : options_(options),
      inheritance_(),
      signals_(take_over_process(options.command, inheritance_)),
      signal_watch_(loop_, signals_.get(), [this] { on_signal(); }),
      alarm_(loop_, [this] { on_alarm(); }),
      attention_pause_(loop_, [this] {
        if (attention_) attention_->set_paused(false);
      }) {}

const Run& Session::start(const Plan& plan) {
  attention_.reset();
  collector_.reset();
  Collector& collector = collector_.emplace(Host(), plan);
  if (collector.attention_fd() >= 0)
    attention_.emplace(loop_, collector.attention_fd(), [this] { on_attention(); });
  last_window_ns_ = clock_ns();
  if (options_.interval_ns > 0)
    next_report_ns_ = last_window_ns_ + options_.delay_ns + options_.interval_ns;
  if (start_ns_ == 0) {
    start_ns_ = last_window_ns_ + options_.delay_ns;
    if (options_.delay_ns > 0) delay_end_ns_ = start_ns_;
    if (options_.duration_ns > 0) end_ns_ = start_ns_ + options_.duration_ns;
  }
  schedule();
  return collector.run();
}

int Session::run(Listeners listeners) {
  listeners_ = std::move(listeners);
  const bool is_long = options_.duration_ns == 0 || options_.duration_ns > second_ns;
  if (listeners_.shows_progress && is_long && options_.wrapped.empty() && shows_progress()) {
    next_progress_ns_ = start_ns_;
    schedule();
  }
  watch_targets();
  if (listeners_.starts_with_window) collect_now();
  announce_ready();
  if (!options_.wrapped.empty()) {
    if (const auto failed = child_.emplace(options_.wrapped, inheritance_).status()) return *failed;
  }
  try {
    loop_.run();
    show_progress("");
    if (delay_end_ns_ > 0)
      throw Error("the run ended during --delay, so nothing was measured; give a shorter delay");
    if (is_warming_up()) {
      say("the command ended during --warmup, so nothing was measured");
    } else {
      listeners_.on_end();
    }
  } catch (const Error& error) {
    // An error of ours must not cut the wrapped command short. If the command fails too, its exit
    // status wins.
    const int status = wait_for_child();
    if (error.kind() == Error::Kind::ClosedPipe) return status;
    if (status == 0) throw;
    say(error.what());
    return status;
  }
  return wait_for_child();
}

// A parent that has stopped listening is no reason not to measure.
void Session::announce_ready() const {
  if (options_.ready_fd < 0) return;
  Fd ready(options_.ready_fd > STDERR_FILENO ? options_.ready_fd : dup(options_.ready_fd));
  try {
    Sink(std::move(ready), "--ready-fd").write("ready\n");
  } catch (const Error& error) {
    if (error.kind() != Error::Kind::ClosedPipe) throw;
  }
}

int Session::wait_for_child() {
  ended_ = true;
  if (!child_) return 0;
  if (!child_->reap()) {
    attention_.reset();
    collector_.reset();
    if (options_.count > 0) {
      const uint64_t last_report_ns =
          start_ns_ + std::min<double>(1.0 * options_.count * options_.interval_ns, 1e18);
      end_ns_ = end_ns_ > 0 ? std::min(end_ns_, last_report_ns) : last_report_ns;
    }
    alarm_.set(end_ns_);
    loop_.run();
  }
  const int status = child_->status().value_or(0);
  return time_ran_out_ && status == 128 + SIGTERM ? 0 : status;
}

// A run with -p ends when those processes have.
void Session::watch_targets() {
  for (const int pid : options_.wrapped.empty() ? options_.pids : std::vector<int>{}) {
    auto& [process, watch] = targets_.emplace_back(
        Fd(syscall(SYS_pidfd_open, process_of(Host(), pid).value_or(pid), 0)), std::nullopt);
    if (!process) continue;
    live_targets_++;
    watch.emplace(loop_, process.get(), [this, own = &watch] {
      if (*own) (*own)->set_paused(true);
      if (--live_targets_ == 0) end();
    });
  }
  if (!targets_.empty() && live_targets_ == 0) alarm_.set(end_ns_ = clock_ns());
}

void Session::collect(bool ends_interval, bool is_last) {
  if (!collector_) return;
  Window window = collector_->collect(is_last);
  last_window_ns_ = clock_ns();
  if (is_warming_up()) return filter_.skip(window);
  filter_.apply_to(window);
  window.ends_interval = ends_interval;
  if (child_ && child_->status()) window.command = child_->result();
  listeners_.on_window(window);
}

void Session::collect_now(uint64_t least_ns) {
  if (clock_ns() - last_window_ns_ >= least_ns) collect(false, false);
}

void Session::end() {
  if (std::exchange(ended_, true)) return;
  collect(true, true);
  loop_.stop();
}

void Session::schedule() {
  const uint64_t drain_ns = collector_ && collector_->drain_within_ns() > 0
                                ? last_window_ns_ + collector_->drain_within_ns()
                                : 0;
  uint64_t next_ns = 0;
  for (const uint64_t time_ns :
       {delay_end_ns_, end_ns_, next_report_ns_, next_progress_ns_, drain_ns}) {
    if (time_ns > 0 && (next_ns == 0 || time_ns < next_ns)) next_ns = time_ns;
  }
  alarm_.set(next_ns);
}

void Session::on_alarm() {
  if (ended_) {
    time_ran_out_ = child_ && !interrupted_;
    if (child_ && time_ran_out_) child_->signal(SIGTERM);
    return;
  }
  const uint64_t now_ns = clock_ns();
  if (delay_end_ns_ > 0 && now_ns >= delay_end_ns_) {
    collect(false, false);
    delay_end_ns_ = 0;
  }
  const bool report_is_due = next_report_ns_ > 0 && now_ns >= next_report_ns_;
  if ((end_ns_ > 0 && now_ns >= end_ns_) || (report_is_due && ++intervals_ == options_.count))
    return end();
  if (report_is_due) {
    collect(true, false);
    // Deadlines that have passed, as after SIGSTOP, get no reports of their own.
    next_report_ns_ +=
        ((now_ns - next_report_ns_) / options_.interval_ns + 1) * options_.interval_ns;
  } else if (collector_ && collector_->drain_within_ns() > 0) {
    collect_now(collector_->drain_within_ns());
  }
  if (next_progress_ns_ > 0 && now_ns >= next_progress_ns_) {
    show_progress(
        fmt::format("Measuring for {} s; Ctrl-C ends it", (now_ns - start_ns_) / second_ns));
    next_progress_ns_ = now_ns + second_ns;
  }
  schedule();
}

// Serves the collector between windows. In a storm of execs, waking for each notice would cost more
// than the notices, so the watch pauses when they come close together.
void Session::on_attention() {
  constexpr uint64_t pause_ns = 3'000'000;
  if (!collector_ || !attention_) return;
  if (collector_->attend()) collect_now(pause_ns);
  const uint64_t now_ns = clock_ns();
  if (now_ns - std::exchange(last_attention_ns_, now_ns) > 2 * pause_ns) return;
  attention_->set_paused(true);
  attention_pause_.set(now_ns + pause_ns);
}

void Session::on_signal() {
  signalfd_siginfo info{};
  if (read(signals_.get(), &info, sizeof(info)) != sizeof(info)) return;
  if (info.ssi_signo == SIGCHLD) {
    if (child_ && child_->reap()) on_child_ended();
  } else if (info.ssi_signo == SIGWINCH) {
    listeners_.on_resize();
  } else if (info.ssi_signo == SIGUSR1) {
    if (ended_) return;
    collect(options_.interval_ns > 0, false);
    listeners_.on_report_wanted();
  } else {
    note_request_to_end();
    if (!child_) return end();
    // A terminal sends its signals to the command too, but a hang-up only to the session's leader.
    const bool only_we_got_it =
        info.ssi_code != SI_KERNEL || (info.ssi_signo == SIGHUP && getsid(0) == getpid());
    if (only_we_got_it) child_->signal(info.ssi_signo);
    // The command gets a second to end before we stop measuring.
    if (!std::exchange(interrupted_, true)) end_ns_ = clock_ns() + second_ns;
    schedule();
  }
}

void Session::on_child_ended() {
  if (ended_) return loop_.stop();
  const bool is_last = runs_ + 1 == options_.warmup + options_.repeat;
  if (is_last || interrupted_ || (child_ && child_->status() != 0)) return end();
  collect(false, false);
  if (++runs_ == options_.warmup && options_.interval_ns > 0) {
    next_report_ns_ = last_window_ns_ + options_.interval_ns;
    schedule();
  }
  if (child_.emplace(options_.wrapped, inheritance_).status()) end();
}

}  // namespace corebusy
