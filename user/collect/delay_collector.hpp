#pragma once

#include "collect/task_collector.hpp"
#include "probes/kernel_probes.hpp"

namespace corebusy {

// Completes the accounts of lost time: the waits that have not ended, steal, and the culprits.
class DelayCollector {
 public:
  // The first edge has been drawn.
  DelayCollector(const Host& host, KernelProbes& probes, const CounterLayout& layout,
                 const CpuCollector& cpus);

  // Just before an edge, so that a wait which ends meanwhile still counts in this window.
  void scan();
  // The window must have its CPUs, with their steal and their NMI handlers.
  void collect(std::vector<Account>& accounts, TaskNames& names, Window& window);

 private:
  void add_absentees(std::vector<Account>& accounts, const Window& window);
  void share_out_steal(const CpuWindow& cpu, Account& account) const;
  [[nodiscard]] Culprit name(const cb_culprit_key& key, TaskNames& names);

  const Host& host_;
  KernelProbes& probes_;
  const CounterLayout& layout_;
  const CpuCollector& cpus_;
  std::vector<cb_absentee> absentees_;
  std::map<uint32_t, std::string> device_names_;
};

}  // namespace corebusy
