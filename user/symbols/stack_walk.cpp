#include "symbols/stack_walk.hpp"

#include <algorithm>

#include "symbols/frame_expression.hpp"

namespace corebusy {
namespace {

// arm64 may keep a signature in the high bits of a return address.
uint64_t without_signature(uint64_t address) {
  return has_link_register ? address & ((uint64_t{1} << 48) - 1) : address;
}

class StackWalk {
 public:
  StackWalk(const ThreadState& thread, const RuleFinder& rule_at, std::vector<uint64_t>& addresses)
      : thread_(thread),
        rule_at_(rule_at),
        addresses_(addresses),
        first_(addresses.size()),
        registers_(thread.registers.value_or(Registers())),
        floor_(registers_.get(stack_register).value_or(0)) {}

  bool run() {
    addresses_.push_back(thread_.address);
    code_ = rule_at_(thread_.address);
    if (code_.rule == nullptr) return false;
    if (!thread_.registers) return follow_chain();
    for (;;) {
      const FrameRule& rule = *code_.rule;
      if (rule.kind == Kind::First) return true;
      // A process starts with a frame pointer of 0.
      if (rule.kind == Kind::NearEntry && registers_.get(frame_register) == 0U) return true;
      if (rule.kind == Kind::StackSwitch) return follow_chain();
      if (rule.kind == Kind::Unreadable) return false;
      const bool has_stepped =
          rule.kind == Kind::Described
              ? step_by_rule(rule)
              : step_by_link_register() || step_over_python_stub() || step_by_frame_pointer();
      if (!has_stepped) return false;
    }
  }

 private:
  using Kind = FrameRule::Kind;
  using Place = FrameRule::Place;
  using How = Place::How;
  using Value = std::optional<uint64_t>;

  [[nodiscard]] Value word_at(Value address) const {
    return address ? thread_.stack.word_at(*address) : std::nullopt;
  }

  [[nodiscard]] Value value_of(const FrameRule& rule, const Place& place, Value frame) const {
    const auto offset_from = [&](Value base) { return base ? Value(*base + place.offset) : base; };
    switch (place.how) {
      case How::AtFrameOffset:
        return word_at(offset_from(frame));
      case How::IsFrameOffset:
        return offset_from(frame);
      case How::IsRegisterOffset:
        return offset_from(registers_.get(place.base));
      case How::AtExpression:
      case How::IsExpression: {
        const Value value =
            evaluate_expression(rule.expression_of(place), registers_, thread_.stack, frame);
        return place.how == How::AtExpression ? word_at(value) : value;
      }
      default:
        return std::nullopt;
    }
  }

  // On arm64 a step by frame pointer loses the stack pointer. But the frame pointer then points to
  // where this function saved its caller's, and the rule says where in the frame that is.
  [[nodiscard]] Value frame_address(const FrameRule& rule) const {
    if (registers_.get(stack_register)) return value_of(rule, rule.frame, std::nullopt);
    const auto saved = std::ranges::find(rule.saved, frame_register, &Place::target);
    const Value pointer = registers_.get(frame_register);
    if (saved == rule.saved.end() || saved->how != How::AtFrameOffset || !pointer) return {};
    return *pointer - saved->offset;
  }

  bool step_by_rule(const FrameRule& rule) {
    const Value frame = frame_address(rule);
    if (!frame) return false;
    Registers caller = registers_;
    caller.set(stack_register, frame);
    // Only interrupted code can still have its return address in the link register.
    if (!has_link_register || !was_interrupted_) caller.set(return_register, std::nullopt);
    bool is_from_stack = false;
    for (const Place& place : rule.saved) {
      caller.set(place.target, value_of(rule, place, frame));
      is_from_stack |= place.target == rule.return_column &&
                       (place.how == How::AtFrameOffset || place.how == How::AtExpression);
    }
    // Each caller must lie further up the stack, or a false rule could make up callers without end.
    // The exception is an interrupted function, which may have no frame.
    const Value pointer = caller.get(stack_register);
    if (!pointer || *pointer < floor_) return false;
    const bool may_lack_frame = was_interrupted_ && !rule.is_signal_frame;
    if (!may_lack_frame && (*pointer - floor_ < 8 || !is_from_stack)) return false;
    const Value address = caller.get(rule.return_column);
    if (!is_from_stack && address == addresses_.back()) return false;
    return enter(address, caller, *pointer, rule.is_signal_frame);
  }

  bool step_by_frame_pointer() {
    const Value pointer = registers_.get(frame_register);
    if (!pointer || *pointer < floor_ || *pointer % 8 != 0) return false;
    Registers caller;
    caller.set(frame_register, word_at(pointer));
    if (!has_link_register) caller.set(stack_register, *pointer + 16);
    return enter(word_at(*pointer + 8), caller, *pointer + 16, false);
  }

  // Code without a frame, as in arm64's vDSO, has its caller only in the link register. If the code
  // had made a call itself, that register would point back into it, where there is no description.
  bool step_by_link_register() {
    if (!has_link_register || !was_interrupted_) return false;
    const Value link = registers_.get(return_register);
    const Value pointer = registers_.get(frame_register);
    if (!link || !pointer) return false;
    const uint64_t address = without_signature(*link);
    const Value saved = word_at(*pointer + 8);
    if (!saved || without_signature(*saved) == address) return false;
    const FrameRule* rule = rule_at_(address - 1).rule;
    if (rule == nullptr || rule->kind != Kind::Described) return false;
    Registers caller;
    caller.set(frame_register, pointer);
    return enter(address, caller, floor_, false);
  }

  // With -X perf, Python calls its interpreter through generated stubs. On x86-64 they keep no
  // frame pointer, and take one word of the stack.
  bool step_over_python_stub() {
    if (has_link_register || !code_.is_generated || !callee_is_python_) return false;
    const Value address = word_at(floor_ + 8);
    if (!address || !rule_at_(*address - 1).is_python) return false;
    Registers caller = registers_;
    caller.set(stack_register, floor_ + 16);
    if (caller.get(frame_register) == floor_) caller.set(frame_register, word_at(floor_));
    return enter(address, caller, floor_ + 16, false);
  }

  bool enter(Value address, const Registers& caller, uint64_t floor, bool was_interrupted) {
    if (!address || !add_caller(*address + (was_interrupted ? 1 : 0))) return false;
    registers_ = caller;
    // The rules of call stubs ask where in the stub the code is.
    if (!has_link_register) registers_.set(return_register, address);
    floor_ = floor;
    was_interrupted_ = was_interrupted;
    return true;
  }

  bool add_caller(uint64_t signed_address) {
    if (addresses_.size() - first_ == max_user_frames) return false;
    const uint64_t address = without_signature(signed_address);
    callee_is_python_ = code_.is_python;
    code_ = rule_at_(address - 1);
    if (code_.rule != nullptr) addresses_.push_back(address);
    return code_.rule != nullptr;
  }

  // Goes on with the kernel's walk, from where that met the present frame.
  bool follow_chain() {
    auto link = std::ranges::find(thread_.chain, addresses_.back());
    if (link == thread_.chain.end()) return false;
    while (code_.rule->kind != Kind::First) {
      if (++link == thread_.chain.end() || !add_caller(*link)) return false;
    }
    return true;
  }

  const ThreadState& thread_;
  const RuleFinder& rule_at_;
  std::vector<uint64_t>& addresses_;
  const size_t first_;
  Registers registers_;
  uint64_t floor_;  // the present frame lies at or above it
  CodeRule code_;
  bool was_interrupted_ = true;
  bool callee_is_python_ = false;
};

}  // namespace

bool walk_stack(const ThreadState& thread, const RuleFinder& rule_at,
                std::vector<uint64_t>& addresses) {
  return StackWalk(thread, rule_at, addresses).run();
}

}  // namespace corebusy
