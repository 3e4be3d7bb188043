#pragma once

#include <cstdint>
#include <exception>
#include <functional>

#include "base/fd.hpp"

struct event;
struct event_base;

namespace corebusy {

class EventLoop {
 public:
  EventLoop();
  EventLoop(const EventLoop&) = delete;
  EventLoop& operator=(const EventLoop&) = delete;
  ~EventLoop();

  // Returns after stop(), or throws what a callback threw.
  void run();
  void stop();
  // For callbacks from C, through which an exception must not pass.
  void guarded(const std::function<void()>& callback) noexcept;

  [[nodiscard]] event_base* base() const { return base_; }

 private:
  event_base* base_;
  std::exception_ptr failure_;
};

// Calls back whenever a descriptor is readable.
class Watch {
 public:
  Watch(EventLoop& loop, int fd, std::function<void()> callback);
  Watch(const Watch&) = delete;
  Watch& operator=(const Watch&) = delete;
  ~Watch();

  void set_paused(bool paused);

 private:
  EventLoop& loop_;
  std::function<void()> callback_;
  event* event_;
};

// Calls back once, at an absolute time of the monotonic clock.
class Alarm {
 public:
  Alarm(EventLoop& loop, std::function<void()> callback);

  // 0 cancels it.
  void set(uint64_t time_ns);

 private:
  Fd timer_;
  uint64_t time_ns_ = 0;
  bool rang_ = false;
  Watch watch_;
};

}  // namespace corebusy
