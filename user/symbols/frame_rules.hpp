#pragma once

#include <functional>

#include "symbols/frame_section.hpp"
#include "symbols/unwind_index.hpp"

namespace corebusy {

// The rules for unwinding one file's code, worked out for the addresses that samples meet.
class FrameRules {
 public:
  // The name of the function at an address, or an empty one.
  using Namer = std::function<std::string(uint64_t address)>;

  FrameRules() = default;
  // `details` is the debug file, or else the binary again.
  FrameRules(const ElfFile& binary, const ElfFile& details);
  static bool needs(const Section& section);

  // Null if the address has not been met. The results of known_at() and add() are valid until the
  // next rule is added.
  [[nodiscard]] const FrameRule* known_at(uint64_t address) const;
  const FrameRule& add(uint64_t address, UnwindIndex& index, const Namer& name_at);
  [[nodiscard]] size_t memory_bytes() const;

 private:
  FrameRule work_out(uint64_t address, UnwindIndex& index, const Namer& name_at);
  bool is_over_budget();

  FrameSection eh_frame_;
  FrameSection debug_frame_;
  uint64_t entry_point_ = 0;
  bool is_go_ = false;
  std::unordered_map<uint64_t, FrameRule> rules_;
  size_t rule_bytes_ = 0;
  uint64_t budget_second_ = 0;
  uint64_t bytes_run_before_ = 0;  // the bytes run before budget_second_ began
};

}  // namespace corebusy
