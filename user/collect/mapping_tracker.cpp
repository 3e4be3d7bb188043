#include "collect/mapping_tracker.hpp"

#include <sys/epoll.h>
#include <sys/timerfd.h>

#include <algorithm>

#include "base/clock.hpp"
#include "base/error.hpp"

namespace corebusy {
namespace {

// While notices keep coming, the rings are read this often and no bell is armed.
constexpr uint64_t busy_look_interval_ns = 4'000'000;
constexpr uint64_t last_look_delay_ns = 12'000'000;

}  // namespace

MappingTracker::MappingTracker(Symbolizer& symbolizer)
    : symbolizer_(symbolizer),
      attention_(epoll_create1(EPOLL_CLOEXEC)),
      timer_(timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC)) {
  wake_on(timer_.get());
}

void MappingTracker::wake_on(int fd) {
  epoll_event readable{.events = EPOLLIN};
  if (epoll_ctl(attention_.get(), EPOLL_CTL_ADD, fd, &readable) != 0) {
    throw system_error("cannot wait for code mappings");
  }
}

int MappingTracker::open(int cpu) {
  rings_.erase(cpu);
  if (SideBand ring(cpu); ring) {
    for (const int fd : ring.fds()) wake_on(fd);
    rings_.emplace(cpu, std::move(ring));
  }
  return std::exchange(is_waited_on_, true) ? -1 : attention_.get();
}

// A caller that was woken twice in a row stops waiting for a moment, and the kernel reports a
// bell only once. So the timer runs until a look has come alone.
void MappingTracker::plan_next_look(bool found_events) {
  const uint64_t now_ns = clock_ns();
  const bool came_alone = now_ns - std::exchange(last_look_ns_, now_ns) >= last_look_delay_ns;
  const uint64_t quiet_delay_ns = came_alone ? 0 : last_look_delay_ns;
  const uint64_t delay_ns = found_events ? busy_look_interval_ns : quiet_delay_ns;
  if (!std::exchange(timer_is_set_, delay_ns > 0) && delay_ns == 0) return;
  const itimerspec next{.it_value = to_timespec(delay_ns)};
  timerfd_settime(timer_.get(), 0, &next, nullptr);
}

bool MappingTracker::catch_up(uint64_t kernel_time_ns) {
  events_.clear();
  uint64_t lost = 0;
  // An event may follow one on a CPU that was read a moment before, so read until it is quiet.
  for (int pass = 0; pass < 4; pass++) {
    const size_t before = events_.size();
    for (auto& [cpu, ring] : rings_) lost += ring.drain(events_);
    if (events_.size() == before) break;
  }
  if (events_.empty()) {
    // A notice that came just before its bell was armed has not rung it.
    for (auto& [cpu, ring] : rings_) ring.arm_bell();
    for (auto& [cpu, ring] : rings_) lost += ring.drain(events_);
  }
  plan_next_look(!events_.empty());
  if (!std::ranges::is_sorted(events_, {}, &ProcessEvent::time_ns)) {
    std::ranges::stable_sort(events_, {}, &ProcessEvent::time_ns);
  }
  bool replaced = false;
  for (ProcessEvent& event : events_) replaced |= apply(event);
  if (lost > 0)
    symbolizer_.on_events_lost(events_.empty() ? kernel_time_ns : events_.back().time_ns);
  lost_ += lost;
  return replaced;
}

bool MappingTracker::apply(ProcessEvent& event) {
  switch (event.kind) {
    case ProcessEvent::Kind::Fork:
      return symbolizer_.on_fork(event.parent, event.pid, event.time_ns);
    case ProcessEvent::Kind::Exec:
      symbolizer_.on_exec(event.pid, event.time_ns);
      break;
    case ProcessEvent::Kind::Exit:
      symbolizer_.on_exit(event.pid);
      break;
    case ProcessEvent::Kind::Map:
      const auto& map = event.map;
      return symbolizer_.on_map(
          event.pid,
          {map.start, map.length, map.file_offset, map.device_major, map.device_minor, map.inode,
           map.inode_generation, std::move(event.path)},
          event.time_ns);
  }
  return false;
}

}  // namespace corebusy
