#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "bpf/shared.h"

namespace corebusy {

// Which hooks to load, and how large their maps are.
struct ProbeConfig {
  enum class Sampler { None, PerfEvent, Tracepoint };

  cb_settings settings{};
  uint32_t cpu_slots = 0;     // the highest possible CPU, plus 1
  std::vector<int> selected;  // CPUs, offline ones too
  Sampler sampler = Sampler::None;
  bool nmi_detail = false;
  bool has_untraced_interrupts = false;  // as under Hyper-V, where only their work shows them
  uint32_t threads = 0;                  // 0 if tasks are not charged
  uint32_t highest_pid = 0;
  uint32_t task_rows = 0;  // 0 if each CPU has just one row
  uint32_t sample_rows = 0;
  uint32_t notice_bytes = 0;
  uint32_t culprits = 0;
  uint32_t thread_scan_id = 0;  // of the kernel's iterator over threads, among its types
  bool throttling_is_estimate = false;

  [[nodiscard]] bool charges_tasks() const { return threads > 0; }
  [[nodiscard]] bool follows_cgroups() const {
    return settings.filter_cgroups || (settings.key_parts & CB_BY_CGROUP) != 0;
  }
  [[nodiscard]] size_t task_row_size() const {
    return offsetof(cb_task_row, sums) + cb_reading_size(settings.hot_counter_count) +
           (settings.times_delays ? sizeof(cb_delay_row) : 0);
  }
  // Rows and records end after the counters that they hold.
  template <typename Row>
  [[nodiscard]] size_t size_of() const {
    return sizeof(Row) - sizeof(cb_reading) + cb_reading_size(settings.hot_counter_count);
  }
  [[nodiscard]] size_t task_key_size() const {
    return (settings.key_parts & ~(CB_BY_CGROUP | CB_BY_IDLENESS)) == 0
               ? offsetof(cb_task_key, process_start_ns)
               : sizeof(cb_task_key);
  }
};

}  // namespace corebusy
