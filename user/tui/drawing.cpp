// How the live view looks.
#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "format/cells.hpp"
#include "format/escape.hpp"
#include "format/formats.hpp"
#include "format/grid.hpp"
#include "format/table_sections.hpp"
#include "model/cgroup_names.hpp"
#include "report/figures.hpp"
#include "report/ledger.hpp"
#include "tui/live_view.hpp"

namespace corebusy {
namespace {

constexpr std::array tab_titles{"CPUs", "Processes", "Cgroups", "Symbols", "NMIs", "Why"};

std::string machine_figures(const Report& report) {
  const std::vector<Column> columns = figure_columns(report.run, {}, CpuRows);
  const auto figure = [&](std::string_view field) {
    return cell_for_people(find_column(columns, field), report.all_cpus);
  };
  return fmt::format("{} CPUs   FREQ {} MHz   CPU% {}   CORE_BUSY% {}   NMIs {}",
                     report.cpus.size(), figure("freq_mhz"), figure("cpu_percent"),
                     figure("core_busy_percent"), figure("nmi_count"));
}

bool fits(const Grid& grid, int width) {
  for (size_t line = 0; line < grid.size(); line++) {
    if (std::cmp_greater(display_width(grid.line(line)), width)) return false;
  }
  return true;
}

std::string_view why_no_rows(const Report& report) {
  if (!report.rows.empty()) return "No row matches the filter.";
  if (report.options.view != View::Nmi) return "Nothing ran.";
  return report.run.nmis_observed ? "No NMIs happened." : "NMIs cannot be observed here.";
}

}  // namespace

void LiveView::draw() {
  terminal_.clear();
  int column = terminal_.put(0, 0, "corebusy ", Look::Bold);
  for (size_t tab = 0; tab < tab_titles.size(); tab++) {
    column = terminal_.put(0, column, fmt::format(" {}:{} ", tab + 1, tab_titles[tab]),
                           tab == static_cast<size_t>(focus_.tab) ? Look::Reverse : Look::Plain);
  }
  if (paused_) terminal_.put(0, column + 2, "PAUSED", Look::Bold);
  const int last_line = terminal_.height() - 1;
  if (helping_) {
    draw_help();
  } else {
    if (report_) terminal_.put(1, 0, machine_figures(*report_));
    int line = 3 + bars_.draw(terminal_, 2, (last_line - 3) / (focus_.tab == Tab::Cpus ? 2 : 4));
    if (report_ && report_->kind == WhyRows) line = draw_ledger(line);
    draw_rows(line, last_line - 1 - line);
    if (report_) terminal_.put(last_line - 1, 0, own_cost_sentence(report_->period), Look::Dim);
  }
  terminal_.put(last_line, 0, status(), editing_ ? Look::Bold : Look::Dim);
  terminal_.show();
}

// Returns the next free line.
int LiveView::draw_ledger(int line) {
  if (!report_) return line;
  terminal_.put(line++, 0, printable(verdict_sentence(*report_)), Look::Bold);
  const Grid grid = grid_of(ledger_of(*report_));
  for (size_t i = 0; i < grid.size(); i++) terminal_.put(line++, 0, grid.line(i));
  return line + 1;
}

void LiveView::draw_rows(int first_line, int lines) {
  std::string scope =
      focus_.cgroup.empty() ? "" : "In and below cgroup " + cgroup_label(focus_.cgroup);
  if (focus_.pid > 0)
    scope = fmt::format("In process {} ({}) and its descendants", focus_.pid, focus_.process_name);
  if (!scope.empty()) {
    terminal_.put(first_line++, 0, printable(scope), Look::Bold);
    lines--;
  }
  if (!report_ || shown_.empty()) {
    const std::string text = wrapped(printable(report_            ? why_no_rows(*report_)
                                               : message_.empty() ? "Measuring..."
                                                                  : message_));
    for (size_t start = 0, end = 0; (end = text.find('\n', start)) != std::string::npos;
         start = end + 1) {
      terminal_.put(first_line++, 0, text.substr(start, end - start));
    }
    return;
  }
  const int room = std::max(lines - 1, 1);
  scroll_ = std::clamp(std::min<int>(scroll_, std::max<int>(shown_.size() - room, 0)),
                       cursor_ - room + 1, cursor_);
  std::vector<Row> visible;
  for (size_t i = scroll_; i < shown_.size() && std::ssize(visible) < room; i++)
    visible.push_back(*shown_[i]);
  std::vector<Column> columns = report_->layout->columns;
  columns[sort_column_].heading += '*';
  const auto drop = [&](std::string_view spare) {
    std::erase_if(columns, [&](const Column& column) {
      return column.field == spare && !column.heading.ends_with('*');
    });
  };
  // On a narrow screen these give way to the names, unless the rows are sorted by them.
  for (const std::string_view spare : {"core_busy_percent", "dso"}) {
    if (focus_.tab == Tab::Symbols && terminal_.width() < (spare == "dso" ? 100 : 120)) drop(spare);
  }
  Grid grid = grid_of(columns, nullptr, visible);
  for (const std::string_view spare :
       {"irq_percent", "softirq_percent", "system_percent", "user_percent", "nmi_time_ns",
        "avg_mhz", "nmi_count", "throttled_percent", "wait_percent"}) {
    if (options_.view != View::Stat || fits(grid, terminal_.width())) break;
    drop(spare);
    grid = grid_of(columns, nullptr, visible);
  }
  terminal_.put(first_line, 0, grid.line(0), Look::Bold);
  for (int i = 0; i < std::ssize(visible); i++) {
    const Look look = scroll_ + i == cursor_ ? Look::Reverse : Look::Plain;
    const int end = terminal_.put(first_line + 1 + i, 0, grid.line(i + 1), look);
    if (std::cmp_greater(display_width(grid.line(i + 1)), terminal_.width())) {
      terminal_.put(first_line + 1 + i, terminal_.width() - 1, ">", look);
    }
    if (look == Look::Reverse)
      terminal_.put(first_line + 1 + i, end, std::string(terminal_.width(), ' '), look);
  }
}

void LiveView::draw_help() {
  constexpr std::array lines{
      "1 to 6, Tab, Left, Right   choose a tab; only its hooks are attached",
      "Up, Down, PgUp, PgDn       choose a row",
      "Enter                      drill from a cgroup to its processes to their symbols",
      "Esc, Backspace             clear the filter, or go back up",
      "s, <, >                    sort by another column",
      "r                          reverse the order",
      "/                          filter the rows by name or number",
      "p, Space                   pause",
      "?, h                       this help",
      "q                          quit",
      "",
      "FREQ MHz     the clock while running; ~ marks an estimate",
      "CPU%         the share of time not idle; for a task, 100 is one CPU",
      "CORE_BUSY%   actual over nominal speed; above 100 in turbo",
      "WAIT%        runnable but waiting for a CPU; THROT% is held back by a quota",
      "Overhead     a symbol's share of all busy time",
      "The bars     each CPU's CPU% and Freq, then its CPU% in the latest refreshes",
  };
  for (int line = 2; const char* text : lines) terminal_.put(line++, 0, text);
}

std::string LiveView::status() const {
  if (helping_) return "Press any key.";
  if (editing_) return "Filter: " + printable(filter_) + "_";
  if (!filter_.empty()) return fmt::format("Filter: {}   (Esc clears it)", printable(filter_));
  if (std::string lost = report_ ? loss_sentence(report_->period.lost) : ""; !lost.empty())
    return lost;
  if (report_ && !report_->all_cpus.usage.freq_mhz()) {
    if (const Note* note = find_note(report_->period.unavailable, Topic::Probe))
      return "? help   No Freq: " + note->reason;
  }
  return "? help   s sort   / filter   p pause   Enter drill down   Esc back   q quit";
}

}  // namespace corebusy
