#include "model/usage.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <tuple>

namespace corebusy {
namespace {

constexpr std::array usage_sums{&Usage::wall_ns,
                                &Usage::busy_ns,
                                &Usage::cpu_ns,
                                &Usage::clocked_ns,
                                &Usage::cycles,
                                &Usage::rated_ns,
                                &Usage::nominal_ns,
                                &Usage::steal_ns,
                                &Usage::steal_span_ns,
                                &Usage::samples,
                                &Usage::nmi_count,
                                &Usage::nmi_claimed,
                                &Usage::nmi_ns,
                                &Usage::kernel_nmi_count,
                                &Usage::calls,
                                &Usage::handled,
                                &Usage::sampling_calls,
                                &Usage::sampling_ns,
                                &Usage::multiplexing_calls,
                                &Usage::multiplexing_ns,
                                &Usage::side_band_calls,
                                &Usage::side_band_ns,
                                &Usage::nominal_cycles,
                                &Usage::nominal_span_ns,
                                &Usage::occurrences,
                                &Usage::unjudged_ns};
constexpr std::array event_sums{&EventUsage::scaled, &EventUsage::enabled_ns,
                                &EventUsage::running_ns, &EventUsage::counted_ns};

}  // namespace

Figure ratio(Figure dividend, Figure divisor, double scale) {
  if (!dividend || !divisor || !(*divisor > 0)) return std::nullopt;
  const double result = *dividend / *divisor * scale;
  return std::isfinite(result) ? Figure(result) : std::nullopt;
}

Figure EventUsage::count() const { return ratio(enabled_ns, counted_ns, scaled); }

Usage& Usage::operator+=(const Usage& other) {
  std::apply([&](auto... sum) { ((this->*sum += other.*sum), ...); }, usage_sums);
  max_ns = std::max(max_ns, other.max_ns);
  histogram += other.histogram;
  lost += other.lost;
  events.resize(std::max(events.size(), other.events.size()));
  for (size_t i = 0; i < other.events.size(); i++) {
    for (const auto sum : event_sums) events[i].*sum += other.events[i].*sum;
  }
  sensors.resize(std::max(sensors.size(), other.sensors.size()));
  for (size_t i = 0; i < other.sensors.size(); i++) sensors[i] += other.sensors[i];
  freq_sources |= other.freq_sources;
  cpu_sources |= other.cpu_sources;
  core_busy_sources |= other.core_busy_sources;
  estimated_sources |= other.estimated_sources;
  stalled_roles |= other.stalled_roles;
  has_kernel_nmi_count |= other.has_kernel_nmi_count;
  partial |= other.partial;
  return *this;
}

void Usage::divide(double runs) {
  for (const auto sum : usage_sums) this->*sum /= runs;
  lost.divide(runs);
  for (EventUsage& event : events) {
    for (const auto sum : event_sums) event.*sum /= runs;
  }
  for (SensorUsage& sensor : sensors) {
    sensor.sum /= runs;
    sensor.span_ns /= runs;
  }
}

// With short intervals, steal time is not read in each one, so a reading may cover far more time
// than this Usage does.
Figure Usage::steal_percent(double duration_ns) const {
  if (duration_ns < shortest_steal_ns || steal_span_ns > 2 * wall_ns) return std::nullopt;
  return ratio(steal_ns, steal_span_ns, 100);
}

Figure Usage::lost_ns(Cause cause) const {
  if (lost.accounts <= 0) return std::nullopt;
  if (cause == Steal && lost.steal_readings <= 0 && lost.running_ns() > 0) return std::nullopt;
  if (cause != SlowClock) {
    return std::array{lost.throttled_ns, lost.waiting_ns, lost.irq_ns,
                      lost.softirq_ns,   lost.nmi_ns,     lost.steal_ns}[cause];
  }
  if (lost.running_ns() <= 0) return 0;
  const Figure speed = ratio(nominal_ns, rated_ns);
  return speed ? Figure(lost.running_ns() * std::max(1 - *speed, 0.0)) : std::nullopt;
}

Figure Usage::lost_ns() const {
  if (lost.accounts <= 0) return std::nullopt;
  double sum = 0;
  for (const Cause cause : all_causes) sum += lost_ns(cause).value_or(0);
  return sum;
}

// Most kernels count a tick that lands in an interrupt as the task's system time.
Figure Usage::user_ns() const {
  if (lost.accounts > 0 && lost.running_ns() <= 0) return 0;
  const Figure ns = ratio(lost.user_ticks_ns, lost.user_ticks_ns + lost.system_ticks_ns,
                          lost.running_ns() + lost.irq_ns + lost.softirq_ns);
  return ns ? Figure(std::min(*ns, lost.running_ns())) : std::nullopt;
}

Figure Usage::system_ns() const {
  const Figure user = user_ns();
  return user ? Figure(lost.running_ns() - *user) : std::nullopt;
}

Figure Usage::average_mhz() const {
  const Figure freq = freq_mhz();
  return freq ? ratio(busy_ns, wall_ns - unjudged_ns, *freq) : std::nullopt;
}

}  // namespace corebusy
