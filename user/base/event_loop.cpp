#include "base/event_loop.hpp"

#include <event2/event.h>
#include <sys/timerfd.h>

#include "base/clock.hpp"
#include "base/error.hpp"
#include "base/owned.hpp"

namespace corebusy {
namespace {

event_base* new_event_base() {
  const Owned<event_config, event_config_free> config(event_config_new());
  event_config_avoid_method(config.get(), "epoll");  // poll is cheaper for so few descriptors
  event_config_set_flag(config.get(), EVENT_BASE_FLAG_NOLOCK | EVENT_BASE_FLAG_IGNORE_ENV);
  event_base* base = event_base_new_with_config(config.get());
  if (base == nullptr) throw system_error("cannot start the event loop");
  return base;
}

Fd new_timer() {
  Fd timer(timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK));
  if (!timer) throw system_error("cannot make a timer");
  return timer;
}

}  // namespace

EventLoop::EventLoop() : base_(new_event_base()) {}
EventLoop::~EventLoop() { event_base_free(base_); }

void EventLoop::run() {
  if (event_base_dispatch(base_) < 0) throw system_error("cannot wait for events");
  if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
}

void EventLoop::stop() { event_base_loopbreak(base_); }

void EventLoop::guarded(const std::function<void()>& callback) noexcept {
  try {
    callback();
  } catch (...) {
    failure_ = std::current_exception();
    stop();
  }
}

Watch::Watch(EventLoop& loop, int fd, std::function<void()> callback)
    : loop_(loop), callback_(std::move(callback)) {
  const auto deliver = [](evutil_socket_t, short, void* self) {
    static_cast<Watch*>(self)->loop_.guarded(static_cast<Watch*>(self)->callback_);
  };
  event_ = event_new(loop.base(), fd, EV_READ | EV_PERSIST, deliver, this);
  if (event_ == nullptr) throw system_error("cannot wait for events");
  set_paused(false);
}

Watch::~Watch() { event_free(event_); }

void Watch::set_paused(bool paused) {
  if (paused) {
    event_del(event_);
  } else {
    event_add(event_, nullptr);
  }
}

// Setting a timerfd also clears its readable state. So the timer is never read: either the callback
// sets it again, or set(0) does.
Alarm::Alarm(EventLoop& loop, std::function<void()> callback)
    : timer_(new_timer()), watch_(loop, timer_.get(), [this, callback = std::move(callback)] {
        if (time_ns_ == 0 || clock_ns() < time_ns_) return;  // reset since the timer fired
        rang_ = true;
        callback();
        if (rang_) set(0);
      }) {}

void Alarm::set(uint64_t time_ns) {
  const itimerspec when{.it_value = to_timespec(time_ns)};
  timerfd_settime(timer_.get(), TFD_TIMER_ABSTIME, &when, nullptr);
  time_ns_ = time_ns;
  rang_ = false;
}

}  // namespace corebusy
