#pragma once

#include "report/report.hpp"

namespace corebusy {

enum class CodeKind : uint8_t { None, User, Inlined, Generated, Kernel };

// The row's stacks, heaviest first, as indexes into Report::stacks.
std::vector<uint32_t> heaviest_stacks(const Report& report, const Row& row);
// Outermost first. Kernel frames end in "_[k]", and inlined ones in "_[i]".
std::vector<std::string> frame_names(const Report& report, uint32_t stack);

// Every row's stacks, each below the row's CPU, cgroup and command, as a flame graph has them.
// Stacks with the same names are one, and they come in the order of their text.
class RootedStacks {
 public:
  using Spelling = std::string (*)(std::string_view name);
  using Visitor = std::function<void(std::span<const uint32_t> names, const StackSums& sums)>;

  // A stack's text is its names as `spell` gives them, with `joiner` between.
  RootedStacks(const Report& report, Spelling spell, char joiner);

  void for_each(const Visitor& visit) const;
  [[nodiscard]] const std::string& name(uint32_t index) const { return names_[index]; }
  [[nodiscard]] CodeKind kind(uint32_t index) const { return kinds_[index]; }

 private:
  struct Line {
    uint32_t row;
    uint32_t stack;  // or whole_row
  };
  class Walk;
  static constexpr uint32_t whole_row = UINT32_MAX;

  void sort_lines(char joiner);

  const Report& report_;
  std::vector<std::string> names_;
  std::vector<CodeKind> kinds_;               // of the names
  std::vector<uint32_t> frame_names_;         // by index into Report::frames
  std::vector<std::vector<uint32_t>> roots_;  // by index into Report::rows
  uint32_t overflow_name_ = 0;
  std::vector<Line> lines_;
};

}  // namespace corebusy
