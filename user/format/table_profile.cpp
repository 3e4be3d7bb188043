#include <fmt/format.h>

#include <algorithm>

#include "format/cells.hpp"
#include "format/escape.hpp"
#include "format/grid.hpp"
#include "format/stacks.hpp"
#include "format/table_sections.hpp"
#include "model/quantities.hpp"

namespace corebusy {
namespace {

std::string profile_header(const Report& report) {
  const Usage& total = report.total.usage;
  std::string text = fmt::format("{} samples of {} at {} Hz, {} lost", grouped(total.samples),
                                 printable(report.run.sample_event), report.run.sample_rate,
                                 grouped(report.period.lost.samples));
  if (const Figure unresolved = ratio(total.unresolved_ns, total.cpu_ns, 100); unresolved > 0) {
    text += fmt::format("; {:.2f}% of the time has no symbol", unresolved.value_or(0));
  }
  text = wrapped(text);
  for (const Row& cpu : report.cpus) {
    if (cpu.usage.nmi_count <= 0) continue;
    text += fmt::format("CPU {}: {} NMI{}, {}\n", cpu.key.cpu, grouped(cpu.usage.nmi_count),
                        cpu.usage.nmi_count > 1 ? "s" : "", duration_text(cpu.usage.nmi_ns));
  }
  return text;
}

// Only the heaviest few, as the other formats have them all.
std::string callers(const Report& report, const Row& row) {
  constexpr size_t most_stacks = 3;
  constexpr double least_percent = 0.5;
  const auto percent = [&](const Usage& usage) {
    return ratio(usage.cpu_ns, row.context.all_cpu_ns, 100).value_or(0);
  };
  if (percent(row.usage) < least_percent) return "";
  std::vector<NamedStack> stacks = stacks_of(report, row);
  stacks.resize(std::min(stacks.size(), most_stacks));
  std::string text;
  for (NamedStack& stack : stacks) {
    if (percent(*stack.usage) < least_percent) break;
    std::ranges::reverse(stack.frames);
    constexpr size_t most_frames = 6;
    if (stack.frames.size() > most_frames) {
      stack.frames.resize(most_frames);
      stack.frames.emplace_back("...");
    }
    std::ranges::transform(stack.frames, stack.frames.begin(), brief_symbol);
    const std::string chain =
        replaced(fmt::format("{}", fmt::join(stack.frames, " < ")), "_[k]", "");
    text += fmt::format("{:>14.2f}%  {}\n", percent(*stack.usage), printable(chain));
  }
  return text;
}

}  // namespace

std::string profile_sections(const Report& report) {
  constexpr double few_samples = 10;
  if (report.rows.empty())
    return profile_header(report) + "\nNothing ran long enough to be sampled.\n";
  const Grid grid = grid_of(report.columns, nullptr, report.rows);
  std::string text = fmt::format("{}\n{}\n", profile_header(report), grid.line(0));
  for (size_t line = 1; const Row& row : report.rows)
    text += grid.line(line++) + '\n' + callers(report, row);
  if (std::ranges::any_of(report.rows,
                          [](const Row& row) { return row.usage.samples < few_samples; })) {
    text += fmt::format(
        "\nRows under {:.2f}% rest on fewer than 10 samples (--columns +samples).\n",
        std::min(ratio(few_samples, report.total.usage.samples, 100).value_or(100), 100.0));
  }
  return text;
}

}  // namespace corebusy
