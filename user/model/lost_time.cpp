#include "model/lost_time.hpp"

#include <algorithm>

namespace corebusy {
namespace {

constexpr std::array sums{&LostTime::accounts,
                          &LostTime::wanted_ns,
                          &LostTime::throttled_ns,
                          &LostTime::waiting_ns,
                          &LostTime::irq_ns,
                          &LostTime::softirq_ns,
                          &LostTime::nmi_ns,
                          &LostTime::steal_ns,
                          &LostTime::steal_readings,
                          &LostTime::all_irq_ns,
                          &LostTime::all_softirq_ns,
                          &LostTime::sleeping_ns,
                          &LostTime::io_wait_ns,
                          &LostTime::user_ticks_ns,
                          &LostTime::system_ticks_ns,
                          &LostTime::voluntary_switches,
                          &LostTime::involuntary_switches};
static_assert(sizeof(LostTime) == sums.size() * sizeof(double) + sizeof(LostTime::waits),
              "list each sum of LostTime above");

constexpr std::array delay_sums{&Delays::held_ns,
                                &Delays::waiting_ns,
                                &Delays::throttled_ns,
                                &Delays::irq_ns,
                                &Delays::softirq_ns,
                                &Delays::nmi_ns,
                                &Delays::harmless_irq_ns,
                                &Delays::harmless_softirq_ns,
                                &Delays::sleeping_ns,
                                &Delays::io_wait_ns,
                                &Delays::user_ticks_ns,
                                &Delays::system_ticks_ns,
                                &Delays::voluntary_switches,
                                &Delays::involuntary_switches};
static_assert(sizeof(Delays) == delay_sums.size() * sizeof(uint64_t) + sizeof(Delays::steal_ns) +
                                    sizeof(decltype(Delays::waits)),
              "list each sum of Delays above");

}  // namespace

Delays& Delays::operator+=(const Delays& more) {
  for (const auto sum : delay_sums) this->*sum += more.*sum;
  if (more.steal_ns) steal_ns = steal_ns.value_or(0) + *more.steal_ns;
  for (const Bucket& bucket : more.waits) {
    const auto same = std::ranges::find(waits, bucket.index, &Bucket::index);
    if (same == waits.end()) {
      waits.push_back(bucket);
    } else {
      same->count += bucket.count;
    }
  }
  return *this;
}

LostTime::LostTime(const Delays& delays)
    : accounts(1),
      wanted_ns(1.0 * delays.held_ns + delays.waiting_ns + delays.throttled_ns),
      throttled_ns(delays.throttled_ns),
      waiting_ns(delays.waiting_ns),
      irq_ns(delays.irq_ns),
      softirq_ns(delays.softirq_ns),
      nmi_ns(delays.nmi_ns),
      steal_ns(delays.steal_ns.value_or(0)),
      steal_readings(delays.steal_ns ? 1 : 0),
      all_irq_ns(irq_ns + delays.harmless_irq_ns),
      all_softirq_ns(softirq_ns + delays.harmless_softirq_ns),
      sleeping_ns(delays.sleeping_ns),
      io_wait_ns(delays.io_wait_ns),
      user_ticks_ns(delays.user_ticks_ns),
      system_ticks_ns(delays.system_ticks_ns),
      voluntary_switches(delays.voluntary_switches),
      involuntary_switches(delays.involuntary_switches) {
  for (const Bucket& bucket : delays.waits) waits.add(bucket.index, bucket.count);
}

LostTime& LostTime::operator+=(const LostTime& more) {
  if (more.accounts <= 0) return *this;
  for (const auto sum : sums) this->*sum += more.*sum;
  waits += more.waits;
  return *this;
}

void LostTime::divide(double runs) {
  for (const auto sum : sums) this->*sum /= runs;
}

double LostTime::running_ns() const {
  return std::max(wanted_ns - throttled_ns - waiting_ns - irq_ns - softirq_ns - nmi_ns - steal_ns,
                  0.0);
}

}  // namespace corebusy
