#include "collect/mapping_tracker.hpp"

#include <algorithm>

namespace corebusy {

int MappingTracker::open(int cpu) {
  rings_.erase(cpu);
  SideBand ring(cpu);
  return ring ? rings_.emplace(cpu, std::move(ring)).first->second.fd() : -1;
}

bool MappingTracker::catch_up(uint64_t kernel_time_ns) {
  std::vector<ProcessEvent> events;
  uint64_t lost = 0;
  // An event may follow one on a CPU that was read a moment before, so read until it is quiet.
  for (int pass = 0; pass < 4; pass++) {
    const size_t before = events.size();
    for (auto& [cpu, ring] : rings_) lost += ring.drain(events);
    if (events.size() == before) break;
  }
  std::ranges::stable_sort(events, {}, &ProcessEvent::time_ns);
  bool replaced = false;
  for (ProcessEvent& event : events) replaced |= apply(event);
  if (lost > 0) symbolizer_.on_events_lost(events.empty() ? kernel_time_ns : events.back().time_ns);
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
