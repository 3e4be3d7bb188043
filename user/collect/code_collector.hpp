#pragma once

#include <array>
#include <unordered_map>

#include "collect/code_names.hpp"
#include "collect/task_names.hpp"
#include "probes/probes.hpp"

namespace corebusy {

// Names what the sampler summed, and merges the addresses of one symbol.
class CodeCollector {
 public:
  CodeCollector(const Probes& probes, Symbolizer& symbolizer, TaskNames& tasks,
                bool kernel_is_hidden)
      : probes_(probes),
        symbolizer_(symbolizer),
        tasks_(tasks),
        names_(
            symbolizer, kernel_is_hidden ? CodeNames::KernelSymbol() : [&probes](uint64_t address) {
              return probes.kernel_symbol(address);
            }) {}

  void note(const cb_stack_record& stack, size_t size);
  void note(const cb_sample_record& sample);
  // Call drain, then read the ring, then collect: a row's stack follows it.
  void drain(unsigned bank);
  void collect(unsigned bank, uint64_t kernel_time_ns, Window& window);

 private:
  CodeNames::Stack stack_of(const cb_sample_record& sample, Losses& lost);
  Task task_of(const cb_sample_record& sample);
  [[nodiscard]] CodeWindow code_of(const cb_sample_row& row, int cpu) const;

  const Probes& probes_;
  Symbolizer& symbolizer_;
  TaskNames& tasks_;
  CodeNames names_;
  std::vector<cb_sample_record> rows_;
  std::array<std::unordered_map<uint64_t, std::vector<uint64_t>>, 2> stacks_;
  std::array<std::vector<cb_sample_record>, 2> samples_;
};

}  // namespace corebusy
