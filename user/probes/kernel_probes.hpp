#pragma once

#include <mutex>
#include <optional>
#include <span>

#include "base/mapping.hpp"
#include "probes/hook_list.hpp"
#include "probes/kallsyms.hpp"
#include "probes/probes.hpp"

namespace corebusy {

// The BPF programs, loaded and attached. Closing the descriptors undoes everything.
class KernelProbes final : public Probes {
 public:
  explicit KernelProbes(ProbeConfig config);

  [[nodiscard]] const ProbeConfig& config() const override { return config_; }
  cb_globals& globals() override { return *memory<cb_globals>("globals"); }
  cb_cpu& cpu(int cpu) override { return memory<cb_cpu>("cpus")[cpu]; }
  cb_task_cpu& task_cpu(int cpu) override { return memory<cb_task_cpu>("task_cpus")[cpu]; }
  cb_sampler_cpu& sampler_cpu(int cpu) override {
    return memory<cb_sampler_cpu>("sampler_cpus")[cpu];
  }
  cb_nmi_bank& nmi_bank(int cpu, unsigned bank) override {
    return memory<cb_nmi_bank>("nmi_banks")[cpu * 2 + bank];
  }
  void set_counter(int cpu, int slot, int perf_fd) override;
  bool edge(int cpu, unsigned flags) override;
  void probe_clock(int cpu) override;
  void drain_tasks(unsigned bank, const TaskRowReader& take) override;
  void drain_samples(unsigned bank, const SampleRowReader& take) override;
  std::string kernel_symbol(uint64_t address) override;

  // On old kernels this takes long, so a profile does it before it measures.
  void prepare_symbols();
  [[nodiscard]] bool observes_nmis() const;
  // Without the JIT an addition takes several cycles, and the clock probe would read low.
  [[nodiscard]] bool is_compiled() const;
  // The threads that are off the CPU, with the part of that time which has not been charged yet.
  std::vector<cb_absentee> scan_threads();
  // Has the hooks fill the other bank, and empties this one.
  void drain_culprits(const std::function<void(const cb_culprit_key&, const cb_culprit&)>& take);
  void select_processes(std::span<const int> pids);

  // -1 for one that this configuration lacks.
  [[nodiscard]] int map_fd(std::string_view name) const;
  [[nodiscard]] int sampler_fd() const;

  // Switches on the kernel's run statistics, for all programs on the machine, while we live.
  void count_runs();
  [[nodiscard]] std::vector<ProgramCost> program_costs() const;
  // Runs that the kernel skipped, as the same hook was under way on that CPU.
  [[nodiscard]] uint64_t missed_runs() const;

 private:
  struct Map {
    MapSpec spec;
    Fd fd;
    Mapping memory;
  };
  struct Hook {
    HookSpec spec;
    Fd program;
    bool is_attached = false;
  };
  struct Links {
    ~Links() { clear(); }
    void clear();

    std::mutex mutex;
    std::vector<Fd> fds;  // in the order in which they were made
  };

  void start();
  void make_maps();
  void start_hooks();
  void start_hook(Hook& hook);
  [[nodiscard]] Fd load(const HookSpec& hook) const;
  [[nodiscard]] const Map* find_map(std::string_view name) const;
  [[nodiscard]] const Hook* find_hook(std::string_view name) const;
  template <typename T>
  [[nodiscard]] T* memory(std::string_view map) const {
    return find_map(map)->memory.as<T>();
  }
  template <typename Key, typename Row>
  void drain(std::string_view map, const std::function<void(const Key&, const Row&)>& take) const;

  ProbeConfig config_;
  std::vector<Map> maps_;
  std::vector<Hook> hooks_;
  Links links_;
  Fd unattached_probe_;  // these two are loaded when they are first needed
  Fd address_namer_;
  std::optional<Kallsyms> kallsyms_;
  Fd run_statistics_;
  Fd thread_scan_;
};

}  // namespace corebusy
