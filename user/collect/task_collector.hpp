#pragma once

#include <array>
#include <map>

#include "collect/cpu_collector.hpp"
#include "collect/task_names.hpp"

namespace corebusy {

// What the switch hook charged to one key in a window.
struct Account {
  enum class Kind { Task, IdleTask, Interrupts, Overflow };

  Kind kind = Kind::Task;
  cb_task_key key{};
  uint64_t last_ns = 0;
  uint64_t early_ns = 0;  // of the time from switch to switch
  Activity activity;
};

// Drains the exact accounts of tasks. With those of no task, they add up to the CPUs' busy time.
class TaskCollector {
 public:
  TaskCollector(Probes& probes, const CounterLayout& layout, const CpuCollector& cpus)
      : probes_(probes), layout_(layout), cpus_(cpus) {}

  void note(const cb_cut_record& record);
  // Whether the rows should be drained before they overflow.
  [[nodiscard]] bool is_filling_up() const;
  // In the order in which they last ran. The window must have its CPUs, and gets the losses.
  std::vector<Account> collect(unsigned bank, Window& window);

 private:
  struct KeyOrder {
    bool operator()(const cb_task_key& a, const cb_task_key& b) const;
  };

  [[nodiscard]] std::array<double, CB_MAX_COUNTERS> unseen_stopped_shares(
      const Window& window) const;
  void share_out_the_rest(const CpuWindow& cpu, const cb_task_row& idle,
                          std::vector<Account>& accounts) const;
  [[nodiscard]] uint64_t sum_over_cpus(__u64 cb_task_cpu::*count) const;
  void add_delays(Account& account, cb_task_row row) const;
  void count_losses(Window& window);

  Probes& probes_;
  const CounterLayout& layout_;
  const CpuCollector& cpus_;
  std::array<std::map<cb_task_key, cb_task_row, KeyOrder>, 2> cuts_;
  uint64_t new_rows_ = 0;  // these four are totals at the last edge
  uint64_t overflowed_ = 0;
  uint64_t unseen_ns_ = 0;
  uint64_t lost_cuts_ = 0;
  uint64_t unlisted_threads_ = 0;
};

// Those of one slice or more, and of the absences before them.
Delays delays_of(const cb_delay_row& row, const cb_reading& slices, bool is_idle);

Task task_of(const Account& account, TaskNames& names);
// -1 if it was not kept apart.
inline int cpu_of(const cb_task_key& key) {
  return key.cpu == CB_ANY_CPU ? -1 : static_cast<int>(key.cpu);
}

}  // namespace corebusy
