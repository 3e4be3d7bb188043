#pragma once

#include <fmt/format.h>

#include <cmath>

#include "base/text.hpp"
#include "format/formats.hpp"
#include "report/descriptor.hpp"
#include "report/tally.hpp"
#include "tests/fixtures/fed_in.hpp"

namespace corebusy {

using Lines = std::vector<std::string>;

inline ViewOptions view_by(View view, std::string_view keys, ViewOptions rest = {}) {
  rest.view = view;
  rest.by = parse_keys(view, keys);
  rest.by_chosen = !keys.empty();
  return rest;
}

inline ViewOptions stat_by(std::string_view keys, ViewOptions rest = {}) {
  return view_by(View::Stat, keys, std::move(rest));
}

// These fields of a row, with spaces between, to three decimals at most. Unknown is "-".
inline std::string line_of(const Report& report, const Row& row, std::string_view fields) {
  std::string line;
  for (const std::string_view field : split(fields, " ")) {
    const Cell cell = find_column(report.all_columns, field).value(row);
    const auto* text = std::get_if<std::string>(&cell);
    const Figure value = to_figure(cell);
    if (!line.empty()) line += ' ';
    line += text != nullptr ? *text : value ? fmt::to_string(std::round(*value * 1e3) / 1e3) : "-";
  }
  return line;
}

inline Lines lines_of(const Report& report, std::string_view fields) {
  Lines lines;
  for (const Row& row : report.rows) lines.push_back(line_of(report, row, fields));
  return lines;
}

// A report of some windows, as the commands make it.
class Shown {
 public:
  Shown(Run run, ViewOptions options, const std::vector<Window>& windows)
      : run_(std::move(run)), options_(std::move(options)), report(tallied(windows)) {}
  Shown(const Shown&) = delete;
  Shown& operator=(const Shown&) = delete;

  [[nodiscard]] Lines rows(std::string_view fields) const { return lines_of(report, fields); }
  [[nodiscard]] std::string total(std::string_view fields) const {
    return line_of(report, report.total, fields);
  }
  [[nodiscard]] std::string text() const { return render(report, {report.period.unavailable}); }
  [[nodiscard]] std::string why_unavailable(const std::string& subject) const {
    for (const Note& note : report.period.unavailable) {
      if (note.subject == subject) return note.reason;
    }
    return "";
  }

 private:
  [[nodiscard]] Report tallied(const std::vector<Window>& windows) const {
    Tally tally(run_, options_);
    for (const Window& window : windows) tally.add(window);
    Report made = tally.report();
    sort_rows(made);
    cut_rows(made);
    return made;
  }

  Run run_;
  ViewOptions options_;

 public:
  Report report;
};

}  // namespace corebusy
