#include "collect/task_collector.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "model/formulas.hpp"

namespace corebusy {

bool TaskCollector::KeyOrder::operator()(const cb_task_key& a, const cb_task_key& b) const {
  return std::memcmp(&a, &b, sizeof(a)) < 0;
}

void TaskCollector::note(const cb_cut_record& record) {
  cb_task_row& row = cuts_[record.header.bank & 1][record.key];
  row.last_ns = record.row.last_ns;
  cb_add_sums(&row.sums, &record.row.sums, layout_.hot_count);
}

uint64_t TaskCollector::sum_over_cpus(__u64 cb_task_cpu::*count) const {
  uint64_t sum = 0;
  for (const int cpu : probes_.config().selected) sum += probes_.task_cpu(cpu).*count;
  return sum;
}

bool TaskCollector::is_filling_up() const {
  return sum_over_cpus(&cb_task_cpu::new_rows) - new_rows_ >= probes_.config().task_rows / 4;
}

// Where BPF cannot see how long a counter ran, tasks get the share of the whole window.
std::array<double, CB_MAX_COUNTERS> TaskCollector::unseen_stopped_shares(
    const Window& window) const {
  std::array<double, CB_MAX_COUNTERS> shares{};
  for (int slot = 0; slot < layout_.hot_count && !probes_.config().settings.has_counter_times;
       slot++) {
    if ((layout_.multiplexed >> slot & 1) == 0) continue;
    double span_ns = 0;
    double stopped_ns = 0;
    for (const CpuWindow& cpu : window.cpus) {
      if (cpu.partial) continue;
      span_ns += cpu.activity.span_ns;
      stopped_ns += cpus_.sums(cpu.place.cpu).counters[slot].stopped_ns;
    }
    shares[slot] = ratio(stopped_ns, span_ns).value_or(0);
  }
  return shares;
}

// The busy time that the kernel bills to no task is the idle task's, as far as that ran. What is
// left went to interrupts, or to the hypervisor, while some task was current.
void TaskCollector::share_out_the_rest(const CpuWindow& cpu, const cb_task_row& idle,
                                       std::vector<Account>& accounts) const {
  const int id = cpu.place.cpu;
  const Converter converter(layout_, cpu.tsc_mhz);
  const cb_task_key key{.cpu = static_cast<uint32_t>(id), .pid = CB_IDLE_PID};
  const uint64_t rest_ns = growth(cpu.activity.busy_ns, clock_of(cpus_.sums(id), CB_BILLED));
  const uint64_t idle_ns =
      std::min(rest_ns, converter.of_task(idle.sums, Converter::Subject::IdleTask, 0).busy_ns);
  if (idle.last_ns != 0) {
    accounts.push_back({Account::Kind::IdleTask, key, idle.last_ns, 0,
                        converter.of_task(idle.sums, Converter::Subject::IdleTask, idle_ns)});
    add_delays(accounts.back(), idle);
  }
  if (rest_ns == idle_ns || !probes_.config().settings.has_kernel_types) return;
  // Its events were counted in the tasks that it interrupted. Its clock is that of the CPU.
  Activity interrupts = cpu.activity;
  interrupts.billed_ns = rest_ns - idle_ns;
  interrupts.nmi_count = interrupts.nmi_ns = 0;
  interrupts.events = converter.of_task({}, Converter::Subject::Task, rest_ns - idle_ns).events;
  accounts.push_back({Account::Kind::Interrupts, key, 0, 0, std::move(interrupts)});
}

void TaskCollector::add_delays(Account& account, cb_task_row row) const {
  if (!probes_.config().settings.times_delays) return;
  account.activity.delays = {delays_of(*cb_delays_of(&row, layout_.hot_count), row.sums,
                                       account.kind == Account::Kind::IdleTask)};
}

std::vector<Account> TaskCollector::collect(unsigned bank, Window& window) {
  const Converter converter(layout_, cpus_.tsc_mhz());
  const auto stopped_shares = unseen_stopped_shares(window);
  std::vector<Account> accounts;
  std::map<int, cb_task_row> idle_rows;
  const auto add = [&](Account::Kind kind, const cb_task_key& key, cb_task_row row) {
    for (int slot = 0; slot < layout_.hot_count; slot++)
      row.sums.counters[slot].stopped_ns += stopped_shares[slot] * clock_of(row.sums, CB_SPAN);
    if (key.pid == CB_IDLE_PID) {
      idle_rows[key.cpu] = row;
      return;
    }
    accounts.push_back(
        {kind, key, row.last_ns, clock_of(row.sums, CB_EARLY),
         converter.of_task(row.sums, Converter::Subject::Task, clock_of(row.sums, CB_BILLED))});
    add_delays(accounts.back(), row);
  };
  probes_.drain_tasks(bank, [&](const cb_task_key& key, const cb_task_row& row) {
    add(Account::Kind::Task, key, row);
  });
  for (const auto& [key, row] : std::exchange(cuts_[bank], {})) add(Account::Kind::Task, key, row);
  const cb_settings& settings = probes_.config().settings;
  for (const CpuWindow& cpu : window.cpus) {
    const int id = cpu.place.cpu;
    const cb_task_row keyless = std::exchange(probes_.task_cpu(id).keyless[bank], {});
    const auto kind = settings.key_parts != 0 ? Account::Kind::Overflow : Account::Kind::Task;
    if (keyless.last_ns != 0) add(kind, {.cpu = static_cast<uint32_t>(id)}, keyless);
    // The idle task of a partial CPU was charged the time offline.
    if (!cpu.partial && !settings.filter_tasks && !settings.filter_cgroups)
      share_out_the_rest(cpu, idle_rows[id], accounts);
  }
  std::ranges::sort(accounts, {}, &Account::last_ns);
  count_losses(window);
  return accounts;
}

void TaskCollector::count_losses(Window& window) {
  const auto since_last = [](uint64_t& last, uint64_t total) {
    return total - std::exchange(last, total);
  };
  new_rows_ = sum_over_cpus(&cb_task_cpu::new_rows);
  window.lost.keys += since_last(overflowed_, sum_over_cpus(&cb_task_cpu::overflowed));
  window.lost.reads += since_last(lost_cuts_, probes_.globals().lost_cuts);
  const uint64_t unseen_ns = since_last(unseen_ns_, sum_over_cpus(&cb_task_cpu::unseen_ns));
  if (unseen_ns > std::max<uint64_t>(window.duration_ns / 50, 10'000'000)) {
    window.unavailable.push_back({"some context switches",
                                  "the kernel did not announce them, so a task can have the events "
                                  "and the time on the CPU of "
                                  "the one before it; CPU times are still right"});
  }
  const uint64_t unlisted = since_last(unlisted_threads_, probes_.globals().unlisted_threads);
  if (unlisted == 0) return;
  const cb_settings& settings = probes_.config().settings;
  const bool loses_time = settings.filter_tasks && !settings.has_kernel_types;
  const std::string what = loses_time ? "time" : settings.times_delays ? "waits" : "migrations";
  if (settings.times_delays) window.lost.reads += unlisted;
  window.unavailable.push_back(
      {.subject = "some " + (loses_time ? "threads" : what),
       .reason = "more threads started than the kernel's map holds, which leaves out their " +
                 what + "; raise --max-keys",
       .is_warning = loses_time || settings.times_delays});
}

Delays delays_of(const cb_delay_row& row, const cb_reading& slices, bool is_idle) {
  const cb_delays& sums = row.sums;
  if (is_idle) return {.harmless_irq_ns = sums.irq_ns, .harmless_softirq_ns = sums.softirq_ns};
  Delays delays{
      .held_ns = clock_of(slices, CB_SPAN),
      .waiting_ns = sums.waiting_ns,
      .throttled_ns = sums.throttled_ns,
      .harmless_softirq_ns = sums.own_softirq_ns,
      .sleeping_ns = sums.sleeping_ns,
      .io_wait_ns = sums.io_wait_ns,
      .user_ticks_ns = sums.user_ticks_ns,
      .system_ticks_ns = sums.system_ticks_ns,
      .voluntary_switches = growth(clock_of(slices, CB_SWITCHES), sums.involuntary_switches),
      .involuntary_switches = sums.involuntary_switches};
  // Where a slice was cut, its last part gets the interrupts of all of it, as far as they fit.
  uint64_t left_ns = delays.held_ns;
  const auto part_of_slices = [&](uint64_t ns) {
    const uint64_t part_ns = std::min(ns, left_ns);
    left_ns -= part_ns;
    return part_ns;
  };
  delays.nmi_ns = part_of_slices(clock_of(slices, CB_NMI_NS));
  delays.irq_ns = part_of_slices(sums.irq_ns);
  delays.softirq_ns = part_of_slices(growth(sums.softirq_ns, sums.own_softirq_ns));
  for (uint32_t bucket = 0; bucket < CB_WAIT_BUCKETS; bucket++) {
    const uint32_t middle = (2 * bucket + 1) << (CB_WAIT_BUCKET_SHIFT - 1);
    if (row.waits[bucket] > 0) delays.waits.push_back({middle, row.waits[bucket]});
  }
  return delays;
}

Task task_of(const Account& account, TaskNames& names) {
  if (account.kind == Account::Kind::Interrupts) return TaskNames::labelled(interrupts_label);
  return account.kind == Account::Kind::Overflow ? TaskNames::labelled(overflow_label)
                                                 : names.name(account.key);
}

}  // namespace corebusy
