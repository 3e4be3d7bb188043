#include "model/activity.hpp"

#include <span>

namespace corebusy {
namespace {

// A counter that went backwards says nothing about the window.
void subtract_counts(std::span<Count> later, std::span<const Count> earlier) {
  for (size_t i = 0; i < later.size() && i < earlier.size(); i++) {
    const bool fell = static_cast<int64_t>(later[i].value - earlier[i].value) < 0;
    later[i] = {.value = growth(later[i].value, earlier[i].value),
                .enabled_ns = growth(later[i].enabled_ns, earlier[i].enabled_ns),
                .running_ns = fell ? 0 : growth(later[i].running_ns, earlier[i].running_ns)};
  }
}

}  // namespace

uint64_t growth(uint64_t later, uint64_t earlier) {
  return static_cast<int64_t>(later - earlier) > 0 ? later - earlier : 0;
}

Activity operator-(const Snapshot& later, const Snapshot& earlier) {
  Activity window = later;
  for (const auto sum : {&Activity::span_ns, &Activity::busy_ns, &Activity::probe_cycles,
                         &Activity::probe_ns, &Activity::nmi_count, &Activity::nmi_ns}) {
    window.*sum = growth(later.*sum, earlier.*sum);
  }
  subtract_counts(window.roles, earlier.roles);
  subtract_counts(window.events, earlier.events);
  return window;
}

}  // namespace corebusy
