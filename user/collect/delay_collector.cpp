#include "collect/delay_collector.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

namespace corebusy {
namespace {

constexpr size_t most_culprits_per_cpu = 32;  // on average, in a window

std::string softirq_name(uint32_t number) {
  constexpr std::array names{"HI",       "TIMER",   "NET_TX", "NET_RX",  "BLOCK",
                             "IRQ_POLL", "TASKLET", "SCHED",  "HRTIMER", "RCU"};
  return number < names.size() ? names[number] : fmt::format("softirq {}", number);
}

// x86 has these outside its numbered interrupts.
std::string vector_name(uint32_t number) {
  switch (number) {
    case 0xec:
      return "local timer";
    case 0xf6:
      return "irq_work";
    case 0xfa:
      return "thermal event";
    case 0xfb:
    case 0xfc:
      return "function call IPI";
    default:
      return fmt::format("vector {}", number);
  }
}

// The hook knows which task an NMI hit, but not for each handler.
void blame_nmi_handlers(const CpuWindow& cpu, uint64_t lost_ns, std::vector<Culprit>& culprits) {
  for (const HandlerWindow& handler : cpu.handlers) {
    const auto ns = static_cast<uint64_t>(1.0 * handler.cost.ns * lost_ns /
                                          std::max<uint64_t>({cpu.activity.nmi_ns, lost_ns, 1}));
    if (ns == 0) continue;
    const bool is_exact = cpu.handlers.size() == 1 || lost_ns == cpu.activity.nmi_ns;
    culprits.push_back({Nmi, handler.name, "", cpu.place.cpu, ns, is_exact ? 0 : ns});
  }
}

}  // namespace

DelayCollector::DelayCollector(const Host& host, KernelProbes& probes, const CounterLayout& layout,
                               const CpuCollector& cpus)
    : host_(host), probes_(probes), layout_(layout), cpus_(cpus) {
  probes_.globals().delays_since_ns = cpus.kernel_time_ns();
  scan();  // finds those that are waiting already
}

void DelayCollector::scan() {
  std::ranges::copy(probes_.scan_threads(), std::back_inserter(absentees_));
}

void DelayCollector::add_absentees(std::vector<Account>& accounts, const Window& window) {
  const size_t key_size = probes_.config().task_key_size();
  const auto is_before = [&](const cb_absentee& a, const cb_absentee& b) {
    return std::memcmp(&a.key, &b.key, key_size) < 0;
  };
  std::ranges::sort(absentees_, is_before);
  const Activity none =
      Converter(layout_, cpus_.tsc_mhz()).of_task({}, Converter::Subject::Task, 0);
  std::vector<Account> absent;
  for (const cb_absentee* last = nullptr; const cb_absentee& found : absentees_) {
    const auto cpu = std::ranges::lower_bound(window.cpus, cpu_of(found.key), {},
                                              [](const CpuWindow& each) { return each.place.cpu; });
    if (cpu == window.cpus.end() || cpu->place.cpu != cpu_of(found.key)) continue;
    if (last == nullptr || is_before(*last, found)) {
      absent.push_back({.activity = none});
      std::memcpy(&absent.back().key, &found.key, key_size);
    }
    absent.back().activity += {.delays = {delays_of({found.delays}, {}, false)}};
    last = &found;
  }
  absentees_.clear();
  accounts.insert(accounts.begin(), absent.begin(), absent.end());
}

// Some of a CPU's steal delays its wake-ups, which counts as waiting. Where the kernel leaves steal
// out of a task's time, what is missing there is the most that the task can have lost to it.
void DelayCollector::share_out_steal(const CpuWindow& cpu, Account& account) const {
  if (cpu.steal_span_ns == 0 || cpu.steal_span_ns > 2 * cpu.activity.span_ns) return;
  Delays& delays = account.activity.delays.front();
  const bool is_left_out = probes_.config().settings.bills_no_steal;
  const double stolen_ns = 1.0 * cpu.steal_ns * cpu.activity.span_ns / cpu.steal_span_ns;
  const double wanted_ns =
      clock_of(cpus_.sums(cpu.place.cpu), CB_BILLED) + (is_left_out ? stolen_ns : 0);
  uint64_t most_ns = delays.held_ns - delays.irq_ns - delays.softirq_ns - delays.nmi_ns;
  if (is_left_out)
    most_ns = std::min(most_ns, growth(delays.held_ns, account.activity.billed_ns.value_or(0)));
  delays.steal_ns =
      std::min<double>(delays.held_ns * stolen_ns / std::max(wanted_ns, 1.0), most_ns);
}

Culprit DelayCollector::name(const cb_culprit_key& key, TaskNames& names) {
  const auto cgroup = [&] { return names.name({.cgroup = key.cgroup}).cgroup; };
  const cb_settings& settings = probes_.config().settings;
  switch (key.kind) {
    case CB_QUOTA:
      return {.cause = Throttled,
              .name = probes_.config().follows_cgroups() ? cgroup() : std::string(unknown_label),
              .quota_us = key.quota_and_period_ns[0] / 1000,
              .period_us = key.quota_and_period_ns[1] / 1000};
    case CB_NEIGHBOUR:
      return {.cause = Waiting,
              .name = comm_text(key.comm),
              .cgroup = cgroup(),
              .is_own = key.is_own != 0 && (settings.filter_tasks || settings.filter_cgroups)};
    case CB_IDLE_CPU:
      return {Waiting, std::string(idle_label)};
    case CB_SOFTIRQ:
      return {Softirq, softirq_name(key.number)};
    case CB_VECTOR:
      return {Irq, vector_name(key.number)};
    default:
      const auto [entry, is_new] = device_names_.try_emplace(key.number);
      if (is_new) entry->second = host_.text(fmt::format("/sys/kernel/irq/{}/actions", key.number));
      return {Irq, entry->second.empty() ? fmt::format("IRQ {}", key.number) : entry->second};
  }
}

void DelayCollector::collect(std::vector<Account>& accounts, TaskNames& names, Window& window) {
  add_absentees(accounts, window);
  std::map<int, std::pair<CpuWindow*, Delays>> by_cpu;
  for (CpuWindow& cpu : window.cpus) {
    if (!cpu.partial) by_cpu[cpu.place.cpu].first = &cpu;
  }
  for (Account& account : accounts) {
    const auto found = by_cpu.find(cpu_of(account.key));
    if (found == by_cpu.end() || account.activity.delays.empty()) continue;
    share_out_steal(*found->second.first, account);
    found->second.second += account.activity.delays.front();
  }

  std::vector<std::pair<cb_culprit_key, cb_culprit>> blamed;
  probes_.drain_culprits([&](const cb_culprit_key& key, const cb_culprit& sums) {
    if (by_cpu.contains(key.cpu)) blamed.emplace_back(key, sums);
  });
  std::ranges::sort(blamed, std::greater{}, [](const auto& each) { return each.second.ns; });
  blamed.resize(std::min(blamed.size(), most_culprits_per_cpu * (by_cpu.size() + 8)));
  device_names_.clear();  // a number can pass to another device
  for (const auto& [key, sums] : blamed) {
    Culprit& culprit = window.culprits.emplace_back(name(key, names));
    culprit.cpu = key.cpu;
    culprit.ns = sums.ns;
    culprit.sampled_ns = sums.sampled_ns;
  }

  const cb_settings& settings = probes_.config().settings;
  for (auto& [id, each] : by_cpu) {
    auto& [cpu, delays] = each;
    if (settings.names_culprits) blame_nmi_handlers(*cpu, delays.nmi_ns, window.culprits);
    if (!settings.filter_tasks && !settings.filter_cgroups)
      cpu->activity.delays = {std::move(delays)};
  }
}

}  // namespace corebusy
