#pragma once

#include <array>
#include <functional>
#include <optional>
#include <span>
#include <unordered_map>

#include "model/window.hpp"
#include "symbols/symbolizer.hpp"

namespace corebusy {

inline bool is_kernel_address(uint64_t address) { return address >> 63 != 0; }

// Turns addresses into the stacks of one window at a time.
class CodeNames {
 public:
  using Stack = decltype(CodeWindow::stack);
  // Gives a name such as "do_idle" or "ext4_readdir [ext4]", or an empty one.
  using KernelSymbol = std::function<std::string(uint64_t address)>;

  // Summed samples of one function have equal stacks only with PerFunction.
  enum class Addresses { PerFunction, Exact };

  // `kernel_symbol` is null if the kernel's names must stay hidden.
  CodeNames(Symbolizer& symbolizer, KernelSymbol kernel_symbol, bool with_lines = false)
      : symbolizer_(symbolizer), kernel_symbol_(std::move(kernel_symbol)) {
    if (with_lines) symbolizer_.look_up_lines();
  }

  // `addresses` start with the sampled one. A `root_label` stands for callers that are missing.
  Stack stack_of(uint32_t pid, uint64_t time_ns, std::span<const uint64_t> addresses,
                 std::string_view root_label = {}, Addresses kept = Addresses::PerFunction);
  Stack labelled_stack(std::string_view label) { return tables_.stack({labelled(label)}); }
  // Gives the window what its stacks refer to, and the names that came late.
  void finish_window(Window& window);

 private:
  // Appends its inlined functions and its own. False for an address that is in no known mapping.
  bool add_locations(std::vector<uint32_t>& stack, uint32_t pid, uint64_t address, uint64_t time_ns,
                     Addresses kept);
  bool add_user_locations(std::vector<uint32_t>& stack, uint32_t pid, uint64_t address,
                          uint64_t time_ns, Addresses kept);
  uint32_t labelled(std::string_view label);
  Frame kernel_frame(uint64_t address);

  Symbolizer& symbolizer_;
  KernelSymbol kernel_symbol_;
  CodeTablesBuilder tables_;
  // Of this window, for each kind of Addresses.
  std::array<std::unordered_map<CodeId, std::vector<uint32_t>, CodeId::Hash>, 2> user_locations_;
  std::unordered_map<uint64_t, uint32_t> kernel_locations_;  // not kept, as modules come and go
};

}  // namespace corebusy
