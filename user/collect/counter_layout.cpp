#include "collect/counter_layout.hpp"

#include <algorithm>
#include <cmath>

namespace corebusy {
namespace {

bool has_slot(uint64_t slots, int slot) { return slot != no_slot && (slots >> slot & 1) != 0; }

// The times are scaled from the span to `enabled_ns`.
Count count_at(const cb_reading& sums, uint64_t slots, int slot, uint64_t enabled_ns) {
  if (!has_slot(slots, slot)) return {};
  const cb_count& count = sums.counters[slot];
  const double stopped =
      1.0 * growth(count.stopped_ns, 0) / std::max<uint64_t>(clock_of(sums, CB_SPAN), 1);
  // The two times come from different clocks.
  const double running = stopped < 0.001                       ? 1
                         : stopped > 0.999 && count.value == 0 ? 0
                                                               : 1 - std::min(stopped, 0.999);
  return {count.value, enabled_ns, static_cast<uint64_t>(std::ceil(running * enabled_ns))};
}

}  // namespace

uint64_t Converter::busy_time(const cb_reading& sums, uint64_t slots) const {
  if (layout_.has_idle_clock) return clock_of(sums, CB_BUSY);
  for (const Role role : {Mperf, RefCycles}) {
    const Count ticks = count_at(sums, slots, layout_.roles[role], 1);
    if (ticks.value > 0 && tsc_mhz_ > 0)
      return std::min<double>(ticks.value * 1000.0 / tsc_mhz_, clock_of(sums, CB_SPAN));
  }
  return clock_of(sums, CB_BILLED);  // at least; no figure is then taken from it
}

Activity Converter::convert(const cb_reading& sums, uint64_t slots, uint64_t busy_ns,
                            uint64_t cpu_time_ns) const {
  Activity activity{clock_of(sums, CB_SPAN),         busy_ns,
                    clock_of(sums, CB_PROBE_CYCLES), clock_of(sums, CB_PROBE_NS),
                    clock_of(sums, CB_NMI_COUNT),    clock_of(sums, CB_NMI_NS)};
  for (size_t role = 0; role < activity.roles.size(); role++)
    activity.roles[role] = count_at(sums, slots, layout_.roles[role], activity.span_ns);
  const uint64_t enabled_ns = std::max<uint64_t>(cpu_time_ns, 1);
  activity.events.reserve(layout_.events.size());
  for (const auto& [kind, slot] : layout_.events) {
    using enum EventSource::Kind;
    const uint64_t own_count = kind == Clock
                                   ? cpu_time_ns
                                   : clock_of(sums, kind == Switches ? CB_SWITCHES : CB_MIGRATIONS);
    activity.events.push_back(kind == Counter ? count_at(sums, slots, slot, enabled_ns)
                                              : Count{own_count, enabled_ns, enabled_ns});
  }
  return activity;
}

Activity Converter::of_cpu(const cb_reading& sums, uint64_t open_slots) const {
  Activity activity =
      convert(sums, open_slots, busy_time(sums, open_slots), clock_of(sums, CB_SPAN));
  // The edge itself makes the CPU run, so one of these that gave nothing at all has stopped.
  for (Count& count : activity.roles) {
    if (count.value == 0) count.running_ns = 0;
  }
  return activity;
}

Activity Converter::of_task(const cb_reading& sums, Subject subject,
                            std::optional<uint64_t> billed_ns) const {
  const uint64_t slots = (uint64_t{1} << layout_.hot_count) - 1;
  const uint64_t busy_ns =
      subject == Subject::IdleTask ? busy_time(sums, slots) : clock_of(sums, CB_SPAN);
  Activity activity = convert(sums, slots, busy_ns, billed_ns.value_or(busy_ns));
  activity.billed_ns = billed_ns;
  if (!layout_.has_hot_events) activity.events.clear();
  return activity;
}

}  // namespace corebusy
