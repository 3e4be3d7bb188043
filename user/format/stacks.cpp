#include "format/stacks.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace corebusy {

std::vector<NamedStack> stacks_of(const Report& report, const Row& row) {
  std::vector<NamedStack> stacks;
  for (const auto& [indexes, usage] : row.stacks) {
    NamedStack& stack = stacks.emplace_back(NamedStack{.usage = &usage});
    for (size_t depth = indexes.size(); depth-- > 0;) {
      const Frame& frame = report.frames[indexes[depth]];
      stack.frames.push_back(symbol_label(frame) + (frame.kernel ? "_[k]" : ""));
    }
    if (indexes.empty()) stack.frames.emplace_back(overflow_label);
  }
  std::ranges::stable_sort(stacks, std::greater{},
                           [](const NamedStack& stack) { return stack.usage->cpu_ns; });
  return stacks;
}

std::vector<NamedStack> rooted_stacks(const Report& report) {
  const ViewOptions& options = report.options;
  std::vector<NamedStack> all;
  for (const Row& row : report.rows) {
    if (!row.label.empty()) {
      all.push_back({{row.label}, &row.usage});
      continue;
    }
    std::vector<std::string> root;
    if (options.has(Key::Cpu)) root.push_back(fmt::format("CPU {}", row.key.cpu));
    if (options.has(Key::Cgroup)) root.push_back(row.key.cgroup);
    if (options.has(Key::Pid) && row.key.pid >= 0) {
      root.push_back(fmt::format("{}-{}", row.comm, row.key.pid));
    } else if (options.has(Key::Comm) || options.has(Key::Pid)) {
      root.push_back(row.comm);
    }
    for (NamedStack& stack : stacks_of(report, row)) {
      stack.frames.insert(stack.frames.begin(), root.begin(), root.end());
      all.push_back(std::move(stack));
    }
  }
  return all;
}

}  // namespace corebusy
