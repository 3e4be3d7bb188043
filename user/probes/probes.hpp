#pragma once

#include <functional>
#include <span>
#include <vector>

#include "base/fd.hpp"
#include "base/mapping.hpp"
#include "model/window.hpp"
#include "probes/load.hpp"

struct bpf_program;

namespace corebusy {

// The BPF programs, loaded and attached. Closing the descriptors undoes everything.
class Probes {
 public:
  explicit Probes(ProbeConfig config);

  [[nodiscard]] const ProbeConfig& config() const { return config_; }
  [[nodiscard]] bool observes_nmis() const { return observes_nmis_; }
  // Without the JIT an addition takes several cycles, and the clock probe would read low.
  [[nodiscard]] bool is_compiled() const;

  [[nodiscard]] cb_cpu& cpu(int cpu) const { return cpus_.as<cb_cpu>()[cpu]; }
  [[nodiscard]] cb_nmi_bank& nmi_bank(int cpu, unsigned bank) const {
    return nmi_banks_.as<cb_nmi_bank>()[cpu * 2 + bank];
  }
  // A negative descriptor empties the slot.
  void set_counter(int cpu, int counter, int perf_fd) const;
  void select_processes(std::span<const int> pids, uint64_t now_ns) const;

  // Ends a window on `cpu`, which fills `bank` from then on. False if it is offline.
  bool edge(int cpu, unsigned bank, bool new_counters) const;

  void probe_clock(int cpu) const;

  // These empty a bank that no CPU is filling.
  void drain_tasks(unsigned bank,
                   const std::function<void(const cb_task_key&, const cb_task_row&)>& take) const;
  void drain_samples(
      unsigned bank,
      const std::function<void(const cb_sample_key&, const cb_sample_row&)>& take) const;

  [[nodiscard]] int sampler_fd() const;
  [[nodiscard]] int records_fd() const;
  // Such as "do_idle" or "ext4_readdir [ext4]"; empty if the kernel has no name for it.
  [[nodiscard]] std::string kernel_symbol(uint64_t address) const;

  // Switches on the kernel's run statistics, for all programs on the machine, while we live.
  void count_runs();
  [[nodiscard]] std::vector<ProgramCost> program_costs() const;
  // Runs of the NMI and task hooks that the kernel skipped because they nested.
  [[nodiscard]] uint64_t missed_runs() const;

 private:
  bool attach(const bpf_program* program, const char* tracepoint, bool optional = false);
  void attach_hooks();

  ProbeConfig config_;
  Programs programs_;
  Mapping cpus_;
  Mapping nmi_banks_;
  std::vector<Fd> links_;
  Fd run_statistics_;
  bool observes_nmis_ = false;
};

}  // namespace corebusy
