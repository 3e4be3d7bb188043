// A comparison as people read it: which recording is which, the totals, and then the rows.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/text.hpp"
#include "model/quantities.hpp"
#include "report/compare.hpp"
#include "report/numbers.hpp"

namespace corebusy {
namespace {

Remark compared_side(char letter, const std::string& file, const Report& side) {
  const Machine& machine = side.run.machine;
  return {fmt::format("{}: {}: {}, on {}, {}, Linux {}", letter, file,
                      title_of(side, side.run.subject), machine.hostname, machine.cpu_model,
                      machine.kernel)};
}

// Empty if the comparison has no such field.
std::string total_text(const Report& report, const std::string& field) {
  const auto column = std::ranges::find(report.all_columns, field, &Column::field);
  if (column == report.all_columns.end()) return "";
  const Figure value = to_figure(column->value(report.total));
  if (!value) return "-";
  if (column->style == Style::Flag) return *value > 0 ? "yes" : "no";
  const double size = std::abs(*value);
  const bool is_estimate = column->is_estimate && column->is_estimate(report.total);
  const std::string mark = is_estimate ? "~" : !column->is_difference ? "" : *value < 0 ? "-" : "+";
  if (column->style == Style::Seconds) return mark + duration_text(size * 1e9);
  return mark + (column->style == Style::Share ? fixed(size, 2) + '%' : grouped(size));
}

Listing totals(const Report& report, bool knows_noise) {
  Listing listing{"totals", {{"", "Total", Style::Text}}};
  std::vector<Listing::Field> sides{{"_a", "A", Style::Count},
                                    {"_b", "B", Style::Count},
                                    {"_change_percent", "Change", Style::Count}};
  if (knows_noise) {
    sides.push_back({"_noise", "Noise", Style::Count});
    sides.push_back({"_significant", "Beyond noise", Style::Count});
  }
  std::ranges::copy(sides, std::back_inserter(listing.fields));
  for (const auto& [field, title] :
       std::to_array<std::array<std::string, 2>>({{"elapsed_s", "Elapsed"},
                                                  {"cpu_time_s", "CPU time"},
                                                  {"clock_cycles", "Cycles"},
                                                  {"freq_mhz", "FREQ MHz"}})) {
    if (total_text(report, field + "_a").empty()) continue;
    std::vector<Cell>& line = listing.lines.emplace_back(1, Cell(title));
    for (const Listing::Field& side : sides)
      line.emplace_back(total_text(report, field + std::string(side.name)));
  }
  return listing;
}

// If the commands' names differ, no row of one recording has a match in the other.
bool commands_differ_in_name(const Report& a, const Report& b) {
  if (a.kind != CodeRows || a.options.by_chosen || a.period.command_runs == 0) return false;
  const auto own_time = [](const Row& row) { return row.label.empty() ? row.usage.cpu_ns : 0; };
  const auto heaviest = std::ranges::max_element(a.rows, {}, own_time);
  return heaviest != a.rows.end() && std::ranges::none_of(b.rows, [&](const Row& row) {
           return row.key.comm == heaviest->key.comm;
         });
}

std::string noise_advice(const Report& a, const Report& b) {
  if (a.period.command_runs > 0 && b.period.command_runs > 0)
    return "The noise is unknown; record both with -r 10 to see which differences exceed it.";
  const double lengths = ratio(b.period.duration_ns, a.period.duration_ns).value_or(1);
  if (std::abs(lengths - 1) < 0.05) return "";
  return "The recordings differ in length, and their CPU time with it; -d compares equal parts.";
}

}  // namespace

Sections comparison_sections(const Report& report) {
  const Report& second = *report.second;
  const bool knows_noise = total_text(report, "elapsed_s_noise") != "-";
  Sections sections{compared_side('A', report.compared_files[0], report),
                    compared_side('B', report.compared_files[1], second)};
  const unsigned sources[] = {report.total.usage.freq_sources, second.total.usage.freq_sources};
  if (sources[0] != sources[1] && sources[0] != 0 && sources[1] != 0) {
    sections.emplace_back(Remark{fmt::format("Freq is from {} in A, but from {} in B.",
                                             source_names(sources[0]), source_names(sources[1]))});
  }
  sections.emplace_back(totals(report, knows_noise));
  sections.emplace_back(own_rows(report, report.kind != CodeRows));
  if (commands_differ_in_name(report, second))
    sections.emplace_back(
        Remark{"The commands differ in name; --by symbol lines up their functions.", true});
  if (std::string advice = noise_advice(report, second); !knows_noise && !advice.empty())
    sections.emplace_back(Remark{std::move(advice), true});
  return sections;
}

}  // namespace corebusy
