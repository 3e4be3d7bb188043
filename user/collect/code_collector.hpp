#pragma once

#include <array>
#include <unordered_map>

#include "collect/code_names.hpp"
#include "collect/sample_weights.hpp"

namespace corebusy {

// Weighs and names what the sampler summed.
class CodeCollector {
 public:
  CodeCollector(Probes& probes, const CounterLayout& layout, CodeNames& names, TaskNames& tasks)
      : probes_(probes), layout_(layout), names_(names), tasks_(tasks) {}

  // What else is known of the window.
  struct Context {
    unsigned bank;
    uint64_t kernel_time_ns;
    double tsc_mhz;
    double period_ns;
    double skipped_ns;
    std::span<const Account> accounts;
  };

  void note(const cb_record_header& record, size_t size);
  // Call drain, then read the rings, then collect: a row's stack follows it.
  void drain(unsigned bank);
  void collect(const Context& context, Window& window);

 private:
  // Without the counters that it lacks, which are most of a cb_sample_row.
  struct Row {
    cb_sample_key key;
    uint64_t first_ns;
    uint64_t samples;
    uint64_t timer_ns;
    uint64_t occurrences;
    uint64_t interval_ns;
    uint64_t interval_busy_ns;
    std::vector<uint64_t> sums;  // the words of a cb_reading
  };

  [[nodiscard]] Row row_of(const cb_sample_key& key, const cb_sample_row& row) const;
  [[nodiscard]] SampledCode sampled(const Row& row, const Context& context) const;
  CodeNames::Stack stack_of(const Row& row, unsigned bank, Losses& lost);
  void add_sampled(const Context& context, MissedTime missed, Window& window);
  void add_single_samples(const Context& context, Window& window);
  MissedTime take_losses(const Context& context, Window& window);

  Probes& probes_;
  const CounterLayout& layout_;
  CodeNames& names_;
  TaskNames& tasks_;
  std::vector<Row> rows_;
  std::array<std::unordered_map<uint64_t, std::vector<uint64_t>>, 2> stacks_;
  std::array<std::vector<Row>, 2> samples_;
  uint64_t lost_records_ = 0;
};

}  // namespace corebusy
