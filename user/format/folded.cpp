#include <fmt/format.h>

#include "format/escape.hpp"
#include "format/formats.hpp"
#include "format/stacks.hpp"

namespace corebusy {

// The count is microseconds of CPU time, as samples differ in weight.
std::string render_folded(const Report& report) {
  std::map<std::string, double> lines;
  for (NamedStack& stack : rooted_stacks(report)) {
    for (std::string& frame : stack.frames) frame = printable_without(frame, ";");
    lines[fmt::format("{}", fmt::join(stack.frames, ";"))] += stack.usage->cpu_ns;
  }
  std::string text;
  for (const auto& [stack, ns] : lines) text += fmt::format("{} {:.0f}\n", stack, ns / 1000);
  return text;
}

}  // namespace corebusy
