// Text for a terminal.
#include <fmt/compile.h>

#include "format/cells.hpp"
#include "format/escape.hpp"
#include "format/formats.hpp"
#include "format/grid.hpp"
#include "format/sample_stacks.hpp"
#include "format/table_sections.hpp"
#include "model/quantities.hpp"
#include "report/sections.hpp"

namespace corebusy {
namespace {

// The text of each kind of section.
struct SectionText {
  const Report& report;
  const Page& page;

  std::string operator()(const Heading& heading) const {
    const std::string title = printable(heading.title);
    if (heading.sources.empty()) return wrapped(title);
    if (title.size() + heading.sources.size() > 78)
      return wrapped(title) + wrapped(heading.sources);
    return fmt::format(FMT_COMPILE("{}; {}\n"), title, heading.sources);
  }

  std::string operator()(const Remark& remark) const {
    return (remark.starts_paragraph ? "\n" : "") + wrapped(printable(remark.text));
  }

  std::string operator()(const RowList& list) const {
    if (!list.name.empty()) return "";
    const Grid grid = grid_of(list.columns, list.total, list.rows);
    if (!report.options.stacks || report.is_comparison) return '\n' + grid.text();
    std::string text = "\n";
    size_t line = 0;
    while (line < grid.size() - list.rows.size()) text += grid.line(line++) + '\n';
    for (const Row& row : list.rows) text += grid.line(line++) + '\n' + callers_text(report, row);
    return text;
  }

  std::string operator()(const SampleLines& /*section*/) const {
    const Grid grid = grid_of(report.columns, nullptr, report.rows);
    std::string text;
    if (page.is_first || !report.rows.empty())
      text = fmt::format("{:27}  {}\n", "Time", grid.line(0));
    for (size_t line = 1; const Row& row : report.rows) {
      const std::string time = row.sample != nullptr ? utc_text(row.sample->unix_time_ns, 6) : "";
      text += fmt::format("{:27}  {}\n", time, grid.line(line++));
      if (report.options.stacks) text += sample_stack_text(row);
    }
    return text;
  }

  std::string operator()(const Listing& listing) const {
    if (listing.lines.empty()) return "";
    std::string alignment;
    for (const auto& field : listing.fields) alignment += field.style == Style::Text ? 'l' : 'r';
    Grid grid(std::move(alignment));
    for (const auto& field : listing.fields) grid.add_cell(field.heading);
    for (const std::vector<Cell>& line : listing.lines) {
      for (size_t i = 0; i < line.size(); i++) {
        const auto* words = std::get_if<std::string>(&line[i]);
        const Figure number = to_figure(line[i]);
        grid.add_cell(words != nullptr ? printable(*words)
                      : number         ? number_for_people(listing.fields[i].style, *number)
                                       : "-");
      }
    }
    return '\n' + grid.text();
  }

  std::string operator()(const Ledger& ledger) const {
    const Grid grid = grid_of(ledger);
    return grid.size() > 0 ? '\n' + grid.text() : "";
  }

  std::string operator()(const Facts& /*section*/) const { return ""; }
  std::string operator()(const EventCounts& /*section*/) const { return event_section(report); }

  std::string operator()(const Histograms& histograms) const {
    std::string text;
    for (const auto& [title, histogram] : histograms.by_title)
      text += histogram_text(title, histogram);
    return text;
  }
};

std::string own_cost(const Period& period) {
  if (period.programs.empty()) return own_cost_sentence(period) + '\n';
  Grid grid("lrrr");
  grid.add({"BPF program", "Runs", "Time", "Each"});
  for (const auto& [name, cost] : period.programs) {
    if (cost.calls == 0) continue;
    grid.add({printable(name), grouped(cost.calls), duration_text(cost.ns),
              duration_text(1.0 * cost.ns / cost.calls)});
  }
  return grid.text() + own_cost_sentence(period) + '\n';
}

std::string render_table(const Report& report, const Page& page) {
  std::string text = page.is_first || report.is_bare() ? "" : "\n";
  text.reserve(1000);
  for (const Section& section : sections_of(report, page.is_first))
    text += std::visit(SectionText{report, page}, section);
  if (report.is_bare()) return text;
  text += command_section(report) + '\n';
  for (const std::string& sentence : unavailable_sentences(report, page.notes))
    text += wrapped(printable(sentence));
  if (const std::string lost = loss_sentence(report.period.lost); !lost.empty())
    text += wrapped(lost);
  text += own_cost(report.period);
  return text;
}

}  // namespace

Grid grid_of(const Ledger& ledger) {
  Grid grid("rrl");
  for (const Ledger::Entry& entry : ledger.entries) {
    if (entry.words.empty()) continue;
    grid.add({fmt::format("  {}{}", entry.is_estimate ? "~" : "", duration_text(entry.ns)),
              fmt::format("{:.1f}%", entry.percent.value_or(0)), printable(entry.words)});
  }
  return grid;
}

constinit const Format table_format{.name = "table",
                                    .shape = Format::Shape::ForPeople,
                                    .render = render_table,
                                    .notes = Format::Notes::InSentences};

}  // namespace corebusy
