#include "cli/screenful.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "format/formats.hpp"
#include "report/descriptor.hpp"

namespace corebusy {

std::string cut_to_screenful(Report& report, size_t lines) {
  constexpr size_t fewest_rows = 5;
  constexpr size_t lines_below = 3;  // for the sentence and the shell's prompt
  const ViewOptions& options = report.options;
  const bool is_ranked = (report.kind == CodeRows || options.by_tasks()) && !options.has(Key::Time);
  if (lines == 0 || !is_ranked || options.top > 0 || options.periodic ||
      &format_of(options) != &table_format)
    return "";
  const size_t all = report.rows.size();
  size_t kept = std::min(all, std::max(lines, fewest_rows));
  // Rows with stacks take several lines, so only the text can tell how many fit.
  for (;;) {
    cut_rows(report, kept);
    const size_t needed =
        std::ranges::count(render(report, {report.period.unavailable}), '\n') + lines_below;
    if (needed <= lines || kept <= fewest_rows) break;
    kept = std::max(kept * lines / needed, fewest_rows);
  }
  if (kept == all) return "";
  return fmt::format("{} of {} rows fit here; for more, give --top N or pipe to less", kept, all);
}

}  // namespace corebusy
