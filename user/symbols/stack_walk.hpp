#pragma once

#include <functional>

#include "symbols/stack_copy.hpp"

namespace corebusy {

constexpr size_t max_user_frames = 1024;

// The user-space state of a sampled thread.
struct ThreadState {
  uint64_t address = 0;
  std::optional<Registers> registers;
  StackCopy stack;
  // What the kernel found by following frame pointers, from `address` on. It can reach stacks that
  // were not copied.
  std::vector<uint64_t> chain;
};

using RuleFinder = std::function<CodeRule(uint64_t address)>;

// Appends the thread's address and then its callers', each one past an instruction of the caller.
// True if they reach the thread's first frame. Every caller lies in known code, and further up the
// stack than the one before.
bool walk_stack(const ThreadState& thread, const RuleFinder& rule_at,
                std::vector<uint64_t>& addresses);

}  // namespace corebusy
