#pragma once

#include <array>
#include <unordered_map>

#include "collect/code_names.hpp"
#include "collect/sample_weights.hpp"
#include "collect/stack_reader.hpp"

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
    Pooling pooling;
  };

  // A sample from a ring. With -g it is in no row of the kernel's, and null means a lost stack.
  void note(const cb_sample_record& sample, const SampledStack* stack);
  // Call drain, then read the rings, then collect.
  void drain(unsigned bank);
  void collect(const Context& context, Window& window);

 private:
  static constexpr uint32_t no_stack = UINT32_MAX;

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
    uint32_t stack = no_stack;   // an index into its bank's
  };

  // What came through the rings for one window.
  struct Bank {
    std::vector<Row> rows;
    std::unordered_map<std::string, uint32_t> places;  // in `rows`, by key and stack
    std::vector<SampledStack> stacks;
    std::unordered_multimap<size_t, uint32_t> stacks_by_hash;
    size_t frames = 0;
    std::vector<Row> samples;
    uint64_t dropped_samples = 0;
    std::map<int, cb_sample_row> overflow;  // by CPU
  };

  [[nodiscard]] Row row_of(const cb_sample_key& key, const cb_sample_row& row) const;
  static uint32_t keep_stack(Bank& bank, const SampledStack& stack);
  void add_to_rows(Bank& bank, const cb_sample_record& sample, uint32_t stack);
  [[nodiscard]] SampledCode sampled(const Row& row, const Context& context) const;
  CodeNames::Stack stack_of(const Row& row, const Bank& bank, CodeNames::Addresses kept);
  void add_sampled(const Context& context, MissedTime missed, Window& window);
  void add_single_samples(const Context& context, Window& window);
  MissedTime take_losses(const Context& context, Window& window);

  Probes& probes_;
  const CounterLayout& layout_;
  CodeNames& names_;
  TaskNames& tasks_;
  std::array<Bank, 2> banks_;
};

}  // namespace corebusy
