#pragma once

#include <string>

#include "base/owned.hpp"
#include "bpf/shared.h"

struct corebusy_bpf;

namespace corebusy {

struct ProbeConfig {
  cb_settings settings{};
  uint32_t cpu_slots = 0;  // the highest possible CPU, plus 1
  bool sampler = false;
  bool nmi_detail = false;
  uint32_t threads = 0;  // the sizes of the maps
  uint32_t given_pids = 0;
  uint32_t task_rows = 0;
  uint32_t sample_rows = 0;
  uint32_t ring_bytes = 0;
  std::string btf_path;  // empty for the kernel's own

  [[nodiscard]] bool follows_tasks() const {
    return settings.charge_tasks || settings.filter_tasks;
  }
  [[nodiscard]] bool follows_cgroups() const {
    return settings.want_cgroups && settings.has_kernel_types;
  }
  [[nodiscard]] size_t task_row_size() const;
};

void destroy_programs(corebusy_bpf* programs);
using Programs = Owned<corebusy_bpf, destroy_programs>;

// Loads only the programs and maps that `config` needs. Sets has_counter_times in it.
Programs load_programs(ProbeConfig& config);

}  // namespace corebusy
