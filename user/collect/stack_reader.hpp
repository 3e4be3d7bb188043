#pragma once

#include "bpf/sample_layout.h"
#include "symbols/stack_walk.hpp"
#include "symbols/symbolizer.hpp"

namespace corebusy {

struct SampledStack {
  std::vector<uint64_t> addresses;  // the sampled one first, and the kernel's before user space's
  bool is_whole = true;

  bool operator==(const SampledStack&) const = default;
};

// Gathers the records that come before a sample in one CPU's ring, and unwinds them.
class StackReader {
 public:
  void note(const cb_stack_record& record);
  void note(const cb_page_record& record);
  // The symbolizer must know the mappings up to the sample's time. Valid until the next call.
  const SampledStack& unwind(const cb_sample_record& sample, Symbolizer& symbolizer);

 private:
  ThreadState thread_;
  SampledStack stack_;
};

}  // namespace corebusy
