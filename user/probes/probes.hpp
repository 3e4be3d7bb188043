#pragma once

#include <functional>
#include <string>

#include "bpf/nmi_layout.h"
#include "bpf/sample_layout.h"
#include "probes/probe_config.hpp"

namespace corebusy {

// All that the collectors need of the BPF programs. Unit tests put a fake in its place.
class Probes {
 public:
  using TaskRowReader = std::function<void(const cb_task_key&, const cb_task_row&)>;
  using SampleRowReader = std::function<void(const cb_sample_key&, const cb_sample_row&)>;

  virtual ~Probes() = default;

  [[nodiscard]] virtual const ProbeConfig& config() const = 0;

  // Memory that is shared with the hooks, where the configuration has them.
  virtual cb_globals& globals() = 0;
  virtual cb_cpu& cpu(int cpu) = 0;
  virtual cb_task_cpu& task_cpu(int cpu) = 0;
  virtual cb_sampler_cpu& sampler_cpu(int cpu) = 0;
  virtual cb_nmi_bank& nmi_bank(int cpu, unsigned bank) = 0;

  // A negative descriptor empties the slot.
  virtual void set_counter(int cpu, int slot, int perf_fd) = 0;
  // `flags` are of cb_edge_flag. False if the CPU is offline.
  virtual bool edge(int cpu, unsigned flags) = 0;
  virtual void probe_clock(int cpu) = 0;

  // These empty a bank that no CPU is filling.
  virtual void drain_tasks(unsigned bank, const TaskRowReader& take) = 0;
  virtual void drain_samples(unsigned bank, const SampleRowReader& take) = 0;

  // Such as "do_idle" or "ext4_readdir [ext4]"; empty if the kernel has no name for it.
  virtual std::string kernel_symbol(uint64_t address) = 0;
};

}  // namespace corebusy
