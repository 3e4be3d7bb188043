#include "collect/counters.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/error.hpp"
#include "host/restrictions.hpp"
#include "model/event_rates.hpp"
#include "model/quantities.hpp"

namespace corebusy {
namespace {

constexpr size_t heartbeat = role_names.size();

}  // namespace

Counters::Counters(const Host& host, const Plan& plan, const std::vector<int>& online)
    : host_(host), plan_(plan), pmus_(core_pmus(host)), is_virtual_(is_virtual_machine(host)) {
  constexpr std::array usual{"cycles", "ref-cycles", "msr/tsc/", "msr/aperf/", "msr/mperf/"};
  for (size_t role = 0; role < usual.size(); role++) {
    const auto& given = plan.roles[role];
    counters_.push_back({given ? *given : parse_event(host, usual[role])});
  }
  counters_.push_back({parse_event(host, "cpu-clock")});
  for (const int cpu : online) open_[cpu];
  open_roles();
  layout_.has_hot_events = plan.tasks || (plan.sample_rate > 0 && plan.events_chosen);
  for (const EventSpec& event : plan.events) add_event(event);
  if (!plan.events_chosen) leave_out_what_would_multiplex();
  group_ratios();
  for (size_t index = heartbeat; index < counters_.size(); index++) open_everywhere(index);
  explain();
  lay_out();
}

// With guests counted, a VM cannot have a PMU of its own. But cycles that left them out would
// make a busy host read idle, and so would not serve as a source.
perf_event_attr Counters::attributes(const EventSpec& event, int cpu) const {
  perf_event_attr attributes = attributes_for(event, pmus_, cpu);
  attributes.exclude_guest |=
      event.uses_hardware_counter && !counters_[Cycles].is_wanted &&
      (event.type < PERF_TYPE_MAX || std::ranges::count(pmus_, event.type, &CorePmu::type) > 0);
  return attributes;
}

void Counters::open(size_t index, int cpu) {
  std::vector<PerfEvent>& events = open_[cpu];
  events.resize(counters_.size());
  Counter& counter = counters_[index];
  PerfEvent& event = events[index] = {};
  if (!counter.is_wanted || !counter.event.is_on_cpu(cpu)) return;
  perf_event_attr wanted = attributes(counter.event, cpu);
  // The roles are read at samples and switches, where a multiplexed count would be useless.
  wanted.pinned = index < heartbeat && counter.event.uses_hardware_counter;
  if (counter.leader >= 0) event = PerfEvent(wanted, cpu, events[counter.leader].fd());
  if (!event) event = PerfEvent(wanted, cpu);
  counter.opened |= static_cast<bool>(event);
  if (event || counter.refused_on.size() >= open_.size()) return;
  counter.refused_on.push_back(cpu);
  counter.error = event.error();
}

void Counters::open_everywhere(size_t index) {
  for (const auto& [cpu, events] : open_) open(index, cpu);
}

// The read itself makes the CPU run, so a counter that works is past 0.
bool Counters::counts(Role role, int cpu) const {
  const PerfEvent& event = open_.at(cpu)[role];
  return event && event.read().value_or(Count{}).value > 0;
}

// Other users can hold a core's counter on any one CPU. The rest behave alike on all.
bool Counters::counts_everywhere(Role role) const {
  if (!counters_[role].refused_on.empty()) return false;
  if (!counters_[role].event.uses_hardware_counter) return counts(role, open_.begin()->first);
  return std::ranges::all_of(open_, [&](const auto& cpu) { return counts(role, cpu.first); });
}

void Counters::open_roles() {
  for (const Role role : {Tsc, Aperf, Mperf}) open_everywhere(role);
  const bool has_tsc = counters_[Tsc].opened && counters_[Tsc].refused_on.empty();
  WorkingSources working{.aperf = has_tsc && counts_everywhere(Aperf) && counts_everywhere(Mperf),
                         .is_virtual = is_virtual_,
                         .is_emulated = is_emulated()};
  for (const Role role : {Cycles, RefCycles}) {
    counters_[role].is_wanted = needs_cycle_counters(plan_, working.aperf);
  }
  for (const Role role : {Cycles, RefCycles}) open_everywhere(role);
  working.cycles = counts_everywhere(Cycles);
  working.ref_cycles = has_tsc && counts_everywhere(RefCycles);
  require_source(working);
  sources_ = choose_sources(plan_, working);
  layout_.has_idle_clock = sources_.needs_idle_clock;
  drops_idle_cycles_ = layout_.has_idle_clock && std::ranges::any_of(open_, [&](const auto& cpu) {
                         return divides_cycles_by_time(cpu.first);
                       });
}

void Counters::require_source(const WorkingSources& working) const {
  std::vector<Role> roles;
  if (plan_.source == FromAperf && !working.aperf) roles = {Aperf, Mperf, Tsc};
  if (plan_.source == FromCycles && !(working.cycles && working.ref_cycles))
    roles = {Cycles, RefCycles, Tsc};
  if (plan_.source == FromCyclesTime && !working.cycles) roles = {Cycles};
  for (const Role role : roles) {
    if (counts_everywhere(role)) continue;
    const std::string reason = why_unavailable(role);
    throw source_error(
        plan_.source,
        fmt::format("{}: {}", role_names[role],
                    reason.empty() ? "it stands still; another perf user may hold it" : reason));
  }
}

void Counters::add_event(EventSpec event) {
  using Kind = EventSource::Kind;
  if (layout_.has_hot_events && event.counts_many_cpus)
    event.missing = "it counts for many CPUs, not for tasks";
  const bool hooks_see_it = layout_.has_hot_events && !event.exclude_kernel;
  if (is_clock_event(event.name)) {
    layout_.events.push_back({Kind::Clock});
  } else if (hooks_see_it && event.is_software(PERF_COUNT_SW_CONTEXT_SWITCHES)) {
    layout_.events.push_back({Kind::Switches});
  } else if (hooks_see_it && event.is_software(PERF_COUNT_SW_CPU_MIGRATIONS)) {
    layout_.events.push_back({Kind::Migrations});
  } else {
    // Hardware counters are few, so share a role's. Not one that leaves out idle cycles.
    const auto roles_end = counters_.begin() + Tsc;
    const auto shared = std::find_if(
        counters_.begin() + (drops_idle_cycles_ ? RefCycles : Cycles), roles_end,
        [&](const Counter& role) { return role.is_wanted && role.event.name == event.name; });
    const bool shares = shared != roles_end;
    // An index of counters_, until lay_out() has given them slots.
    layout_.events.push_back(
        {Kind::Counter, static_cast<int>(shares ? shared - counters_.begin() : counters_.size())});
    if (!shares) counters_.push_back({std::move(event)});
  }
}

// While events take turns, a timer wakes every CPU at each tick. Nobody asked for these ones, so
// each is tried on one CPU of each kind, and kept only if it gets a counter at once.
void Counters::leave_out_what_would_multiplex() {
  std::vector<Counter*> candidates;
  for (Counter& counter : std::span(counters_).subspan(own_counters)) {
    if (counter.event.uses_hardware_counter) candidates.push_back(&counter);
  }
  std::stable_partition(candidates.begin(), candidates.end(), [](const Counter* each) {
    return !each->event.name.starts_with("stalled");
  });
  std::set<const CorePmu*> tried{nullptr};
  for (const auto& [cpu, events] : open_) {
    if (candidates.empty() || !tried.insert(pmu_of_cpu(pmus_, cpu)).second) continue;
    std::vector<PerfEvent> held;
    if (plan_.sample_rate > 0)
      held.emplace_back(attributes(parse_event(host_, "cycles"), cpu), cpu);
    for (Counter* counter : candidates) {
      PerfEvent trial(attributes(counter->event, cpu), cpu);
      if (trial && trial.read().value_or(Count{}).running_ns == 0) {
        counter->event.missing = "no counter is free for it; name it with -e to have it take turns";
      } else {
        held.push_back(std::move(trial));
      }
    }
  }
}

// Only in pairs: a larger group may never fit beside the watchdog and other perf users.
void Counters::group_ratios() {
  for (size_t member = own_counters; member < counters_.size(); member++) {
    const std::string& name = counters_[member].event.name;
    const std::string base = name.starts_with("stalled") ? "" : ratio_base(name);
    for (size_t other = own_counters; other < counters_.size(); other++) {
      if (counters_[other].event.name != base) continue;
      counters_[std::max(member, other)].leader = std::min(member, other);
      break;
    }
  }
}

void Counters::lay_out() {
  const auto is_hot = [&](size_t index) {
    if (!plan_.charges_tasks() || index == heartbeat) return false;
    return index == Tsc ? plan_.each_sample : index < heartbeat || layout_.has_hot_events;
  };
  for (const bool hot : {true, false}) {
    for (size_t index = 0; index < counters_.size(); index++) {
      Counter& counter = counters_[index];
      if (!counter.opened || is_hot(index) != hot) continue;
      counter.slot = by_slot_.size();
      by_slot_.push_back(index);
      if (index > heartbeat && counter.event.uses_hardware_counter)
        layout_.multiplexed |= uint64_t{1} << counter.slot;
    }
    (hot ? layout_.hot_count : layout_.count) = by_slot_.size();
  }
  for (size_t role = 0; role < heartbeat; role++) layout_.roles[role] = counters_[role].slot;
  layout_.heartbeat = counters_[heartbeat].slot;
  for (EventSource& source : layout_.events) {
    if (source.slot != no_slot) source.slot = counters_[source.slot].slot;
  }
}

void Counters::reopen(int cpu) {
  pmus_ = core_pmus(host_);  // they list only the CPUs that are online
  open_[cpu].clear();
  for (const size_t index : std::set(by_slot_.begin(), by_slot_.end())) open(index, cpu);
}

void Counters::reopen(int cpu, int slot) { open(by_slot_[slot], cpu); }

bool Counters::divides_cycles_by_time(int cpu) const {
  if (!open_.at(cpu)[Cycles]) return false;
  return plan_.source == FromCyclesTime ||
         !(open_.at(cpu)[Tsc] &&
           (counts(RefCycles, cpu) || (counts(Aperf, cpu) && counts(Mperf, cpu))));
}

void Counters::describe(cb_settings& settings) const {
  settings.counter_count = layout_.count;
  settings.hot_counter_count = layout_.hot_count;
  settings.cycles_slot = layout_.roles[Cycles];
  settings.drop_idle_cycles = drops_idle_cycles_;
  settings.has_idle_clock = sources_.needs_idle_clock;
  settings.has_probe = sources_.needs_probe;
  for (int slot = 0; slot < layout_.count; slot++) {
    const EventSpec& event = counters_[by_slot_[slot]].event;
    if (!event.cpus.empty()) settings.partial_counters |= uint64_t{1} << slot;
#ifdef __x86_64__  // which has tracepoints for page faults
    if (slot < layout_.hot_count && event.is_software(PERF_COUNT_SW_PAGE_FAULTS))
      settings.fault_counters |= uint64_t{1} << slot;
#endif
  }
}

// Empty if it is open on every CPU, or was not wanted.
std::string Counters::why_unavailable(size_t index) const {
  const Counter& counter = counters_[index];
  const bool needs_pmu = counter.event.uses_hardware_counter || index == Aperf || index == Mperf;
  if (!counter.is_wanted) return "";
  if (!counter.opened && pmus_.empty() && needs_pmu &&
      (index < heartbeat || counter.event.missing.empty()))
    return fmt::format("this {}machine has no hardware PMU", is_virtual_ ? "virtual " : "");
  if (counter.refused_on.empty()) {
    if (counter.opened || !counter.event.missing.empty()) return counter.event.missing;
    return "it counts only on CPU " + cpu_list_text(counter.event.cpus);
  }
  if (counter.opened) {
    return fmt::format("not on CPU {}: {}", cpu_list_text(counter.refused_on),
                       error_text(counter.error));
  }
  const bool lacks_event =
      counter.error == ENOENT || counter.error == EOPNOTSUPP || counter.error == EINVAL;
  return lacks_event ? "not counted by this machine" : error_text(counter.error);
}

void Counters::explain() {
  for (size_t index = 0; index < counters_.size(); index++) {
    const Counter& counter = counters_[index];
    const std::string reason = why_unavailable(index);
    if (reason.empty()) continue;
    if (index == heartbeat && !counter.opened) {
      throw Error("cannot open the cpu-clock event: " + reason +
                  "; the kernel needs CONFIG_PERF_EVENTS");
    }
    if (index < heartbeat && plan_.roles[index] && !counter.opened) {
      throw Error(fmt::format("cannot feed {} from {}: {}; `corebusy check` lists what works here",
                              role_names[index], counter.event.name,
                              counter.event.missing.empty() ? reason : counter.event.missing));
    }
    unavailable_.push_back(
        {index < heartbeat ? std::string(role_names[index]) : counter.event.name, reason});
  }
}

}  // namespace corebusy
