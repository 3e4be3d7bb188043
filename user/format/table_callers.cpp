#include <fmt/format.h>

#include <algorithm>

#include "format/escape.hpp"
#include "format/stacks.hpp"
#include "format/table_sections.hpp"

namespace corebusy {

// Only the heaviest few, as the other formats have them all.
std::string callers_text(const Report& report, const Row& row) {
  constexpr size_t most_stacks = 3;
  constexpr size_t most_frames = 6;
  constexpr double least_percent = 0.5;
  if (overhead_percent(row.usage, row.context) < least_percent) return "";
  std::string text;
  for (const uint32_t stack : heaviest_stacks(report, row, most_stacks)) {
    const double percent = overhead_percent(report.stacks->sums(stack), row.context).value_or(0);
    if (percent < least_percent) break;
    std::vector<std::string> frames = frame_names(report, stack);
    std::ranges::reverse(frames);
    if (frames.size() > most_frames) {
      frames.resize(most_frames);
      frames.emplace_back("...");
    }
    std::ranges::transform(frames, frames.begin(), brief_symbol);
    const std::string chain = replaced(fmt::format("{}", fmt::join(frames, " < ")), "_[k]", "");
    text += fmt::format("{:>14.2f}%  {}\n", percent, printable(chain));
  }
  return text;
}

}  // namespace corebusy
