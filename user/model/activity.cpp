#include "model/activity.hpp"

#include <algorithm>
#include <span>

namespace corebusy {
namespace {

void add_counts(std::span<Count> sums, std::span<const Count> more) {
  for (size_t i = 0; i < more.size(); i++) {
    for (const auto sum : {&Count::value, &Count::enabled_ns, &Count::running_ns})
      sums[i].*sum += more[i].*sum;
  }
}

}  // namespace

uint64_t growth(uint64_t later, uint64_t earlier) {
  return static_cast<int64_t>(later - earlier) > 0 ? later - earlier : 0;
}

Activity& Activity::operator+=(const Activity& more) {
  for (const auto sum : {&Activity::span_ns, &Activity::busy_ns, &Activity::probe_cycles,
                         &Activity::probe_ns, &Activity::nmi_count, &Activity::nmi_ns}) {
    this->*sum += more.*sum;
  }
  events.resize(std::max(events.size(), more.events.size()));
  add_counts(roles, more.roles);
  add_counts(events, more.events);
  if (more.billed_ns) billed_ns = billed_ns.value_or(0) + *more.billed_ns;
  for (const Delays& each : more.delays)
    (delays.empty() ? delays.emplace_back() : delays.front()) += each;
  return *this;
}

}  // namespace corebusy
