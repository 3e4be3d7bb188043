#pragma once

#include <map>
#include <set>

#include "collect/task_collector.hpp"

namespace corebusy {

inline constexpr uint64_t ms = 1'000'000;
inline constexpr double fake_tsc_per_ns = 2;

// CPUs whose counters a test moves, behind both interfaces that the collectors use.
class FakeKernel : public Probes, public CpuCounters {
 public:
  enum Slot { AperfSlot, MperfSlot, EventSlot, TscSlot, HeartbeatSlot, Slots };

  struct Cpu {
    cb_cpu shared{.selected = 1};
    cb_task_cpu tasks{};
    cb_reading now{};
    bool is_online = true;
    bool events_are_dead = false;
    int reopened = 0;
    std::vector<int> reopened_slots;
    int settled = 0;
  };

  explicit FakeKernel(int count) : cpus(count) {
    for (int cpu = 0; cpu < count; cpu++) {
      configuration.selected.push_back(cpu);
      cpus[cpu].now.clocks[CB_SPAN] = 1000 * ms;
    }
    configuration.settings.has_counter_times = configuration.settings.has_kernel_types = true;
    configuration.settings.key_parts = CB_BY_PROCESS;
    configuration.task_rows = 100;
    counters = {.roles = {no_slot, no_slot, TscSlot, AperfSlot, MperfSlot},
                .events = {{EventSource::Kind::Counter, EventSlot}},
                .heartbeat = HeartbeatSlot,
                .count = Slots,
                .hot_count = TscSlot,
                .has_hot_events = true,
                .multiplexed = 1 << EventSlot};
  }

  // What the counters would count in so much time.
  static cb_reading growth_in(uint64_t span_ns, uint64_t busy_ns, double mhz) {
    cb_reading sums{};
    sums.clocks[CB_SPAN] = sums.counters[HeartbeatSlot].value = span_ns;
    sums.counters[TscSlot].value = span_ns * fake_tsc_per_ns;
    sums.counters[MperfSlot].value = busy_ns * fake_tsc_per_ns;
    sums.counters[AperfSlot].value = busy_ns * mhz / 1000;
    sums.counters[EventSlot].value = busy_ns / 1000;
    return sums;
  }
  void run(int cpu, const cb_reading& sums) {
    cb_add_sums(&cpus[cpu].now, &sums, cpus[cpu].events_are_dead ? 0 : Slots);
  }
  void run(int cpu, uint64_t span_ns, uint64_t busy_ns, double mhz = 3000) {
    run(cpu, growth_in(span_ns, busy_ns, mhz));
  }
  // Runs a task on its CPU, and charges it as the switch hook would.
  void charge(cb_task_key key, uint64_t span_ns, uint64_t busy_ns, uint64_t billed_ns) {
    cb_task_row row{.sums = growth_in(span_ns, busy_ns, 3000)};
    row.sums.clocks[CB_BILLED] = billed_ns;
    run(key.cpu, row.sums);
    row.last_ns = cpus[key.cpu].now.clocks[CB_SPAN];
    task_rows.emplace_back(key, row);
  }

  [[nodiscard]] const ProbeConfig& config() const override { return configuration; }
  cb_globals& globals() override { return shared; }
  cb_cpu& cpu(int cpu) override { return cpus[cpu].shared; }
  cb_task_cpu& task_cpu(int cpu) override { return cpus[cpu].tasks; }
  cb_sampler_cpu& sampler_cpu(int) override { throw std::logic_error("no sampler"); }
  cb_nmi_bank& nmi_bank(int cpu, unsigned bank) override { return nmi_banks[{cpu, bank}]; }
  void set_counter(int, int, int) override {}
  bool edge(int id, unsigned flags) override {
    Cpu& cpu = cpus[id];
    if ((flags & CB_EDGE_SETTLE) != 0) {
      cpu.settled++;
    } else if (cpu.is_online) {
      cpu.shared.edge = {.bank = flags & CB_EDGE_BANK, .reading = cpu.now};
    }
    return cpu.is_online;
  }
  void probe_clock(int) override {}
  void drain_tasks(unsigned, const TaskRowReader& take) override {
    for (const auto& [key, row] : std::exchange(task_rows, {})) take(key, row);
  }
  void drain_samples(unsigned, const SampleRowReader&) override {}
  std::string kernel_symbol(uint64_t address) override { return symbols[address]; }

  [[nodiscard]] const CounterLayout& layout() const override { return counters; }
  [[nodiscard]] const std::vector<CorePmu>& pmus() const override { return no_pmus; }
  [[nodiscard]] int fd(int cpu, int) const override { return cpus[cpu].is_online ? 3 : -1; }
  [[nodiscard]] std::optional<Count> read(int cpu, int slot) const override {
    if (slot == EventSlot) return event_times;
    return Count{cpus[cpu].events_are_dead ? 0 : ++reads};
  }
  [[nodiscard]] bool divides_cycles_by_time(int) const override { return false; }
  void reopen(int cpu) override {
    cpus[cpu].events_are_dead = false;
    cpus[cpu].reopened++;
  }
  void reopen(int cpu, int slot) override { cpus[cpu].reopened_slots.push_back(slot); }

  std::vector<Cpu> cpus;
  ProbeConfig configuration;
  CounterLayout counters;
  cb_globals shared{};
  std::vector<std::pair<cb_task_key, cb_task_row>> task_rows;
  std::map<std::pair<int, unsigned>, cb_nmi_bank> nmi_banks;
  std::map<uint64_t, std::string> symbols;
  std::vector<CorePmu> no_pmus;
  Count event_times;
  mutable uint64_t reads = 0;
};

// The collectors, on such CPUs.
struct FakeRun {
  explicit FakeRun(int count)
      : kernel(count),
        cpus(
            kernel, kernel, [](int cpu) { return Place{.cpu = cpu}; }, kernel.config().selected),
        tasks(kernel, kernel.counters, cpus) {
    cpus.start();
  }

  Window collect() {
    Window window;
    accounts = tasks.collect(cpus.collect(window), window);
    return window;
  }

  FakeKernel kernel;
  CpuCollector cpus;
  TaskCollector tasks;
  std::vector<Account> accounts;
  const Run run{.events = {"branches"}, .sources = {{FromAperf}, {FromMperf}}};
};

}  // namespace corebusy
