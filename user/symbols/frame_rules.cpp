#include "symbols/frame_rules.hpp"

#include <algorithm>
#include <array>

#include "base/clock.hpp"
#include "symbols/go_functions.hpp"

namespace corebusy {
namespace {

constexpr size_t max_rule_bytes = size_t{8} << 20;
constexpr size_t rule_overhead_bytes = 48;
constexpr uint64_t max_bytes_run_per_second = uint64_t{16} << 20;
constexpr uint64_t max_entry_code_bytes = 96;

// These functions of Go's runtime start or switch stacks, yet Go's tables describe them as if they
// had been called on the stack that they run on.
std::optional<FrameRule::Kind> kind_of_go_function(std::string_view name) {
  constexpr auto first = std::to_array<std::string_view>(
      {"goexit", "mstart", "rt0_go", "mcall", "morestack", "clone"});
  constexpr auto switching =
      std::to_array<std::string_view>({"systemstack", "asmcgocall", "nanotime1", "walltime"});
  if (name.ends_with(".abi0")) name.remove_suffix(5);
  if (name == "time.now") return FrameRule::Kind::StackSwitch;
  if (!name.starts_with("runtime.")) return std::nullopt;
  name.remove_prefix(8);
  if (std::ranges::count(first, name) > 0) return FrameRule::Kind::First;
  if (std::ranges::count(switching, name) > 0) return FrameRule::Kind::StackSwitch;
  return std::nullopt;
}

// A PLT stub has no frame, so its rule is that of a function's first instruction.
FrameRule rule_of_call_stub() {
  using How = FrameRule::Place::How;
  FrameRule rule{.kind = FrameRule::Kind::Described,
                 .frame = {.how = How::IsRegisterOffset, .base = stack_register}};
  if (has_link_register) return rule;
  rule.frame.offset = 8;
  rule.saved = {{.how = How::AtFrameOffset, .target = return_register, .offset = -8}};
  return rule;
}

// On arm64 the kernel does not describe the code that a signal handler returns to. The interrupted
// registers are on the stack, in the order of their numbers.
FrameRule rule_of_arm64_signal_return() {
  using How = FrameRule::Place::How;
  constexpr int32_t registers_offset = 312;
  FrameRule rule{FrameRule::Kind::Described, true, unwound_registers - 1};
  rule.frame = {.how = How::IsRegisterOffset, .base = stack_register, .offset = registers_offset};
  for (uint8_t number = 0; number < unwound_registers; number++)
    rule.saved.push_back({.how = How::AtFrameOffset, .target = number, .offset = number * 8});
  return rule;
}

}  // namespace

FrameRules::FrameRules(const ElfFile& binary, const ElfFile& details)
    : eh_frame_(binary, binary.section_named(".eh_frame")),
      debug_frame_(binary, FrameSection::debug_frame_in(binary)),
      entry_point_(binary.entry_point()),
      is_go_(GoFunctions::section_in(binary) || binary.section_named(".go.buildinfo")) {
  if (!debug_frame_.exists()) debug_frame_ = {details, FrameSection::debug_frame_in(details)};
}

bool FrameRules::needs(const Section& section) {
  return section.name == ".eh_frame" || section.name == ".debug_frame" ||
         section.name == ".zdebug_frame";
}

FrameRule FrameRules::work_out(uint64_t address, UnwindIndex& index, const Namer& name_at) {
  if (const auto kind = is_go_ ? kind_of_go_function(name_at(address)) : std::nullopt)
    return {*kind};
  // The entry point's unwind table may take effect only after the first instruction.
  if (address == entry_point_) return {FrameRule::Kind::NearEntry};
  std::optional<FrameRule> rule;
  const std::optional<uint64_t> entry = index.description_near(address);
  if (entry || index.empty()) rule = eh_frame_.rule_at(address, entry);
  if (!rule) rule = debug_frame_.rule_at(address);
  if (rule) return std::move(*rule);
  // A caller is looked up one byte before the address that is returned to.
  if (has_link_register && name_at(address + 1) == "__kernel_rt_sigreturn")
    return rule_of_arm64_signal_return();
  if (name_at(address).ends_with("@plt")) return rule_of_call_stub();
  if (address - entry_point_ < max_entry_code_bytes) return {FrameRule::Kind::NearEntry};
  return {};
}

bool FrameRules::is_over_budget() {
  const uint64_t bytes_run = eh_frame_.bytes_run() + debug_frame_.bytes_run();
  const uint64_t second = clock_ns() / second_ns;
  if (std::exchange(budget_second_, second) != second) bytes_run_before_ = bytes_run;
  return bytes_run - bytes_run_before_ > max_bytes_run_per_second;
}

const FrameRule* FrameRules::known_at(uint64_t address) const {
  const auto found = rules_.find(address);
  return found == rules_.end() ? nullptr : &found->second;
}

const FrameRule& FrameRules::add(uint64_t address, UnwindIndex& index, const Namer& name_at) {
  static const FrameRule put_off{FrameRule::Kind::Unreadable};
  if (is_over_budget()) return put_off;
  if (rule_bytes_ > max_rule_bytes) {
    rules_.clear();
    rule_bytes_ = 0;
  }
  const FrameRule& rule = rules_[address] = work_out(address, index, name_at);
  rule_bytes_ += sizeof(rule) + rule_overhead_bytes + rule.expressions.size() +
                 rule.saved.capacity() * sizeof(FrameRule::Place);
  return rule;
}

size_t FrameRules::memory_bytes() const {
  return rule_bytes_ + eh_frame_.memory_bytes() + debug_frame_.memory_bytes();
}

}  // namespace corebusy
