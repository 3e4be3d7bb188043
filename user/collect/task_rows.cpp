#include "collect/task_rows.hpp"

#include <algorithm>
#include <cmath>

#include "model/usage.hpp"

namespace corebusy {
namespace {

// Where BPF cannot see how long a counter ran, tasks get the share of the whole window.
std::vector<double> running_shares(const Probes& probes, const Counters& counters,
                                   const Window& window) {
  std::vector<double> shares(CB_MAX_COUNTERS, 1);
  if (probes.config().settings.has_counter_times) return shares;
  for (size_t event = 0; event < counters.event_sources().size(); event++) {
    double enabled_ns = 0;
    double running_ns = 0;
    for (const CpuWindow& cpu : window.cpus) {
      if (cpu.partial) continue;
      enabled_ns += cpu.activity.events[event].enabled_ns;
      running_ns += cpu.activity.events[event].running_ns;
    }
    const int counter = counters.event_sources()[event].counter;
    if (counter >= CB_ROLES) shares[counter] = ratio(running_ns, enabled_ns).value_or(0);
  }
  return shares;
}

Activity activity_of(const cb_task_row& row, const Counters& counters, const cb_settings& settings,
                     const std::vector<double>& shares) {
  // Times are scaled to the busy time, which for the idle task is a small part of the span.
  const auto counter = [&](int index) -> Count {
    const std::span in_row(settings.task_counters, settings.task_counter_count);
    const auto position = std::ranges::find(in_row, index);
    if (position == in_row.end()) return {};
    const cb_task_count& sum = row.counters[position - in_row.begin()];
    double share = ratio(sum.running_ns, row.span_ns, shares[index]).value_or(0);
    if (share > 0.999) share = 1;  // the two times come from different clocks
    return {sum.value, row.busy_ns, static_cast<uint64_t>(std::llround(share * row.busy_ns))};
  };
  Activity activity{std::max(row.span_ns, row.busy_ns),
                    row.busy_ns,
                    row.probe_cycles,
                    row.probe_ns,
                    row.nmi_count,
                    row.nmi_ns};
  for (int role = 0; role < CB_ROLES; role++) {
    Count& count = activity.roles[role] = counter(role);
    count.running_ns = std::min<uint64_t>(count.running_ns, row.span_ns);  // they miss the wake-up
  }
  activity.events.reserve(counters.event_sources().size());
  for (const EventSource& source : counters.event_sources()) {
    activity.events.push_back(
        source.kind == EventSource::Kind::Counter
            ? counter(source.counter)
            : Count{source.hook_count(row.busy_ns, row.switches, row.migrations), row.busy_ns,
                    row.busy_ns});
  }
  return activity;
}

}  // namespace

void collect_tasks(const Probes& probes, const Counters& counters, TaskNames& names, unsigned bank,
                   Window& window) {
  const cb_settings& settings = probes.config().settings;
  const std::vector<double> shares = running_shares(probes, counters, window);
  struct Drained {
    uint64_t last_ns;
    cb_task_key key;
    cb_identity who;
    Activity activity;
  };
  std::vector<Drained> drained;
  probes.drain_tasks(bank, [&](const cb_task_key& key, const cb_task_row& row) {
    drained.push_back({row.last_ns, key, row.who, activity_of(row, counters, settings, shares)});
  });
  std::ranges::sort(drained, {}, &Drained::last_ns);
  for (const Drained& row : drained) names.note_if_main_thread(row.who);

  std::vector<bool> is_partial(probes.config().cpu_slots);
  for (const CpuWindow& cpu : window.cpus) {
    is_partial[cpu.place.cpu] = cpu.partial;
    cb_task_row& overflow = probes.cpu(cpu.place.cpu).task_overflow[bank];
    if (overflow.last_ns == 0) continue;
    window.tasks.push_back({TaskNames::labelled(overflow_label), cpu.place.cpu,
                            activity_of(overflow, counters, settings, shares)});
    overflow = {};
  }
  for (Drained& row : drained) {
    const bool is_idle = row.key.identity == 0;
    if (is_idle && is_partial[row.key.cpu]) continue;  // it was charged the time offline
    window.tasks.push_back({is_idle ? TaskNames::idle_task() : names.name(row.who),
                            is_idle || settings.task_rows_per_cpu ? row.key.cpu : -1,
                            std::move(row.activity)});
  }
}

}  // namespace corebusy
