#include "collect/counters.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.hpp"
#include "host/restrictions.hpp"
#include "model/event_rates.hpp"
#include "model/quantities.hpp"

namespace corebusy {

Counters::Counters(const Host& host, const Plan& plan, const std::vector<int>& online)
    : pmus_(core_pmus(host)) {
  constexpr std::array usual{"cycles", "ref-cycles", "msr/tsc/", "msr/aperf/", "msr/mperf/"};
  for (size_t role = 0; role < usual.size(); role++) {
    const auto& given = plan.roles[role];
    counters_.push_back({given ? *given : parse_event(host, usual[role])});
  }
  counters_.push_back({parse_event(host, "cpu-clock")});
  for (const int cpu : online) {
    open_from(0, cpu);
    drops_idle_cycles_ |= divides_cycles_by_time(cpu);
  }
  for (EventSpec event : plan.events) {
    if (plan.tasks && event.counts_many_cpus)
      event.missing = "it counts for many CPUs, not for tasks";
    add_event(event, plan.tasks);
  }
  group_ratios();
  for (const int cpu : online) open_from(heartbeat_counter + 1, cpu);
  explain(host, plan);
  for (EventSource& source : sources_) {
    if (source.counter >= 0 && !counters_[source.counter].opened) source.counter = -1;
  }
}

void Counters::add_event(const EventSpec& event, bool count_in_hooks) {
  using Kind = EventSource::Kind;
  const bool hooks_see_it = count_in_hooks && !event.exclude_kernel;
  if (is_clock_event(event.name)) {
    sources_.push_back({Kind::Clock});
  } else if (hooks_see_it && event.is_software(PERF_COUNT_SW_CONTEXT_SWITCHES)) {
    sources_.push_back({Kind::Switches});
  } else if (hooks_see_it && event.is_software(PERF_COUNT_SW_CPU_MIGRATIONS)) {
    sources_.push_back({Kind::Migrations});
  } else {
    // Hardware counters are few, so share a role's. Not one that leaves out idle cycles.
    const auto first = counters_.begin() + (drops_idle_cycles_ ? RefCycles : Cycles);
    const auto roles_end = counters_.begin() + Tsc;
    const auto shared = std::find_if(
        first, roles_end, [&](const auto& role) { return role.event.name == event.name; });
    const bool shares = shared != roles_end;
    sources_.push_back(
        {Kind::Counter, static_cast<int>(shares ? shared - counters_.begin() : counters_.size())});
    if (!shares) counters_.push_back({event});
  }
}

// Only in pairs: a larger group may never fit beside the watchdog and other perf users.
void Counters::group_ratios() {
  for (size_t member = heartbeat_counter + 1; member < counters_.size(); member++) {
    const std::string& name = counters_[member].event.name;
    const std::string base = name.starts_with("stalled") ? "" : ratio_base(name);
    for (size_t other = heartbeat_counter + 1; other < counters_.size(); other++) {
      if (counters_[other].event.name != base) continue;
      counters_[std::max(member, other)].leader = std::min(member, other);
      break;
    }
  }
}

void Counters::open_from(size_t first, int cpu) {
  std::vector<PerfEvent>& events = open_[cpu];
  events.resize(first);
  for (size_t index = first; index < counters_.size(); index++) {
    Counter& counter = counters_[index];
    PerfEvent& event = events.emplace_back();
    if (!counter.event.is_on_cpu(cpu)) continue;
    perf_event_attr attributes = attributes_for(counter.event, pmus_, cpu);
    // The roles are read at samples and switches, where a multiplexed count would be useless.
    attributes.pinned = index < CB_ROLES && counter.event.uses_hardware_counter;
    if (counter.leader >= 0) event = PerfEvent(attributes, cpu, events[counter.leader].fd());
    if (!event) event = PerfEvent(attributes, cpu);
    counter.opened |= static_cast<bool>(event);
    if (event || counter.refused_on.size() >= open_.size()) continue;
    counter.refused_on.push_back(cpu);
    counter.error = event.error();
  }
}

void Counters::reopen(const Host& host, int cpu) {
  pmus_ = core_pmus(host);  // they list only the CPUs that are online
  open_from(0, cpu);
}

bool Counters::divides_cycles_by_time(int cpu) const {
  const auto& events = on(cpu);
  // The read itself makes the CPU run, so a counter that works is past 0.
  const auto counts = [&](Role role) {
    return events[role] && events[role].read().value_or(Count{}).value > 0;
  };
  return events[Cycles] &&
         !(events[Tsc] && (counts(RefCycles) || (counts(Aperf) && counts(Mperf))));
}

void Counters::describe(cb_settings& settings) const {
  settings.drop_idle_cycles = drops_idle_cycles_;
  const bool samples_tsc =
      counters_[RefCycles].opened || counters_[Mperf].opened || settings.want_samples;
  for (size_t index = 0; index < counters_.size(); index++) {
    if (!counters_[index].opened) continue;
    const uint64_t bit = 1ULL << index;
    settings.counter_slots = index + 1;
    if (index != Tsc && index != heartbeat_counter)
      settings.task_counters[settings.task_counter_count++] = index;
    if (index < CB_ROLES && (index != Tsc || samples_tsc)) settings.sample_counters |= bit;
    if (index >= CB_ROLES && counters_[index].event.uses_hardware_counter)
      settings.shared_counters |= bit;
  }
}

void Counters::explain(const Host& host, const Plan& plan) {
  const std::string no_pmu =
      fmt::format("this {}machine has no hardware PMU", is_virtual_machine(host) ? "virtual " : "");
  for (size_t index = 0; index < counters_.size(); index++) {
    const Counter& counter = counters_[index];
    std::string reason = counter.event.missing;
    if (!counter.refused_on.empty()) {
      const bool lacks_event =
          counter.error == ENOENT || counter.error == EOPNOTSUPP || counter.error == EINVAL;
      if (counter.opened) {
        reason = fmt::format("not on CPU {}: {}", cpu_list_text(counter.refused_on),
                             error_text(counter.error));
      } else if (counter.event.uses_hardware_counter && pmus_.empty()) {
        reason = no_pmu;
      } else {
        reason = lacks_event ? "not counted by this machine" : error_text(counter.error);
      }
    } else if (!counter.opened && reason.empty()) {
      reason = "it counts only on CPU " + cpu_list_text(counter.event.cpus);
    }
    if (reason.empty()) continue;
    if (index == heartbeat_counter && !counter.opened) {
      throw Error("cannot open the cpu-clock event: " + reason +
                  "; the kernel needs CONFIG_PERF_EVENTS");
    }
    if (index < CB_ROLES && plan.roles[index] && !counter.opened) {
      throw Error(fmt::format("cannot feed {} from {}: {}; `corebusy check` lists what works here",
                              role_names[index], counter.event.name, reason));
    }
    if (index < CB_ROLES && !counter.opened && pmus_.empty() && index != Tsc) reason = no_pmu;
    unavailable_.push_back(
        {index < CB_ROLES ? std::string(role_names[index]) : counter.event.name, reason});
  }
}

}  // namespace corebusy
