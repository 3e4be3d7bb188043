#include "collect/source_choice.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace corebusy {
namespace {

bool feeds_cycles(const Plan& plan) { return plan.roles[Cycles] || plan.roles[RefCycles]; }

// Cycles stop in the PMU's NMI, in rotations and in thermal duty cycling, and in a VM also while
// the hypervisor runs. APERF and MPERF do not, and take no counter from anybody.
SourceOrder usual_order(const Plan& plan, bool is_virtual) {
  SourceOrder order = is_virtual ? SourceOrder{{FromAperf, FromCycles, FromProbe, FromCyclesTime},
                                               {FromMperf, FromSched, FromRefCycles},
                                               FromCyclesTime}
                                 : SourceOrder{{FromAperf, FromCycles, FromCyclesTime, FromProbe},
                                               {FromMperf, FromRefCycles, FromSched}};
  // Whoever feeds only these from other events wants to see them used.
  if (feeds_cycles(plan) && !plan.roles[Aperf] && !plan.roles[Mperf]) {
    order.freq = {FromCycles, FromAperf, FromCyclesTime, FromProbe};
    order.cpu = {FromRefCycles, FromMperf, FromSched};
  }
  return order;
}

}  // namespace

Error source_error(uint32_t source, std::string_view reason) {
  return Error(
      fmt::format("cannot take Freq from {}: {}; leave out --source, or see `corebusy check`",
                  source_names(source), reason));
}

bool needs_cycle_counters(const Plan& plan, bool aperf_works) {
  return !aperf_works || plan.every_source || feeds_cycles(plan) || plan.source == FromCycles ||
         plan.source == FromCyclesTime;
}

SourceChoice choose_sources(const Plan& plan, const WorkingSources& working) {
  SourceChoice choice{usual_order(plan, working.is_virtual)};
  SourceOrder& order = choice.order;
  if (plan.source != 0) order.freq = {plan.source};
  if (plan.source == FromCycles) order.cpu = {FromRefCycles};

  // An event that stands in for a counter may stop at any time, so all fall-backs are kept.
  const bool trusts_counters =
      !plan.every_source && std::ranges::none_of(plan.roles, &std::optional<EventSpec>::has_value);
  const auto first_that_works = [&](const std::vector<uint32_t>& sources) {
    const unsigned by_counters = (working.aperf ? FromAperf | FromMperf : 0) |
                                 (working.cycles ? FromCyclesTime : 0) |
                                 (working.ref_cycles ? FromRefCycles : 0) |
                                 (working.cycles && working.ref_cycles ? FromCycles : 0);
    const unsigned works = (trusts_counters ? by_counters : 0) | FromSched | FromProbe;
    const auto found = std::ranges::find_if(sources, [&](uint32_t each) { return each & works; });
    return found != sources.end() ? *found : 0;
  };
  const uint32_t freq = first_that_works(order.freq);
  choice.wants_probe = freq == FromProbe;
  choice.needs_probe = choice.wants_probe && !working.is_emulated;
  choice.needs_idle_clock =
      plan.cpu_load && (first_that_works(order.cpu) == FromSched || choice.wants_probe ||
                        freq == FromCyclesTime || !trusts_counters);
  if (!choice.needs_idle_clock) std::erase(order.cpu, FromSched);
  return choice;
}

}  // namespace corebusy
