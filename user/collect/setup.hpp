#pragma once

#include "collect/counters.hpp"
#include "host/cgroups.hpp"
#include "probes/probe_config.hpp"

namespace corebusy {

// A plan, checked against the machine and fitted to it.
struct Setup {
  // Throws if the plan cannot be met, and notes in `run` what it must do without.
  Setup(const Host& host, Plan wanted);

  Plan plan;
  Run run;
  std::vector<int> online;  // the selected CPUs that are online now
  bool covers_all_cpus = false;
  Hierarchies hierarchies;
  std::optional<ChosenCgroup> chosen_cgroup;
  uint64_t sample_ring_bytes = 0;  // for each CPU
  ProbeConfig config;              // still without the counters
  uint64_t drain_every_ns = 0;     // 0 if the maps cannot fill up
  uint64_t most_threads = 0;       // on the machine, before the maps must grow; 0 if they need not

 private:
  void choose_cpus(const Host& host);
  void choose_processes(const Host& host);
  void choose_cgroups(const Host& host, const std::string& no_types);
  void choose_lost_time(const Host& host);
  void choose_identities(const Host& host);
  void choose_sample_rate(const Host& host);
  void size_maps(const Host& host);
  void check_open_file_limit() const;
};

}  // namespace corebusy
