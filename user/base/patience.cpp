#include "base/patience.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <optional>

#include "base/clock.hpp"

namespace corebusy {
namespace {

constexpr int tick_signal = SIGURG;  // ignored by default, so our handler takes nothing away

std::atomic<uint64_t> asked_to_end_ns;
std::atomic<bool> has_given_up;
std::atomic<void (*)()> tick_action;

bool is_ending_signal_pending() {
  sigset_t pending;
  sigpending(&pending);
  return std::ranges::any_of(std::array{SIGINT, SIGTERM, SIGHUP, SIGQUIT},
                             [&](int number) { return sigismember(&pending, number) == 1; });
}

std::optional<timer_t> new_tick_timer() {
  struct sigaction action {};  // without SA_RESTART
  action.sa_handler = [](int) {
    const int interrupted_errno = errno;
    if (const auto on_tick = tick_action.load()) on_tick();
    errno = interrupted_errno;
  };
  sigaction(tick_signal, &action, nullptr);
  sigset_t ticks;
  sigemptyset(&ticks);
  sigaddset(&ticks, tick_signal);
  pthread_sigmask(SIG_UNBLOCK, &ticks, nullptr);
  sigevent event{.sigev_signo = tick_signal, .sigev_notify = SIGEV_THREAD_ID};
  event._sigev_un._tid = getpid();
  timer_t timer{};
  if (timer_create(CLOCK_MONOTONIC, &event, &timer) != 0) return std::nullopt;
  return timer;
}

void tick_every(uint64_t period_ns) {
  static const std::optional<timer_t> timer = new_tick_timer();
  const itimerspec when{to_timespec(period_ns), to_timespec(period_ns)};
  if (timer) timer_settime(*timer, 0, &when, nullptr);
}

}  // namespace

void note_request_to_end() {
  if (asked_to_end_ns == 0) asked_to_end_ns = clock_ns();
}

bool has_given_up_on_output() { return has_given_up; }

Error stall_error(std::string_view destination) {
  return Error(
      fmt::format(
          "gave up on {}, which was stalled when the signal came; the output there is incomplete",
          destination),
      Error::Kind::Stalled);
}

Patience::Patience() : start_ns_(clock_ns()) {}

bool Patience::is_spent() const {
  if (is_ending_signal_pending()) note_request_to_end();
  if (asked_to_end_ns == 0) return false;
  // Several outputs often stall together, and their waits must not add up.
  const uint64_t limit_ns = has_given_up ? patience_tick_ns * 5 / 2 : second_ns;
  if (clock_ns() - std::max(start_ns_, asked_to_end_ns.load()) < limit_ns) return false;
  has_given_up = true;
  return true;
}

Ticker::Ticker(void (*on_tick)()) {
  tick_action = on_tick;
  tick_every(patience_tick_ns);
}

Ticker::~Ticker() {
  tick_every(0);
  tick_action = nullptr;
}

}  // namespace corebusy
