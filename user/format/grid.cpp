#include "format/grid.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "format/cells.hpp"
#include "format/escape.hpp"

namespace corebusy {

void Grid::add(std::vector<std::string> cells) {
  constexpr size_t widest = 120;  // so that one long name does not pad every other line
  cells.resize(widths_.size());
  for (size_t i = 0; i < cells.size(); i++)
    widths_[i] = std::max(widths_[i], std::min(display_width(cells[i]), widest));
  rows_.push_back(std::move(cells));
}

std::string Grid::line(size_t row) const {
  std::string text;
  text.reserve(128);
  for (size_t i = 0; i < widths_.size(); i++) {
    if (widths_[i] == 0) continue;
    const std::string& cell = rows_[row][i];
    const size_t padding = widths_[i] - std::min(widths_[i], display_width(cell));
    text.append(alignment_[i] == 'r' ? padding : 0, ' ').append(cell);
    text.append((alignment_[i] == 'l' ? padding : 0) + 2, ' ');
  }
  text.erase(text.find_last_not_of(' ') + 1);
  return text;
}

std::string Grid::text() const {
  std::string text;
  for (size_t row = 0; row < rows_.size(); row++) text.append(line(row)) += '\n';
  return text;
}

Grid grid_of(std::span<const Column> columns, const Row* total, std::span<const Row> rows) {
  const bool names_go_last = std::ranges::any_of(columns, [](const Column& column) {
    return column.style == Style::Share ||
           (column.style == Style::Text &&
            (column.field == "cgroup" || column.field == "symbol" || column.field == "dso"));
  });
  std::vector<const Column*> ordered;
  ordered.reserve(columns.size());
  for (const Column& column : columns) ordered.push_back(&column);
  if (names_go_last)
    std::stable_partition(ordered.begin(), ordered.end(),
                          [](const Column* column) { return !column->is_key; });
  std::string alignment;
  std::vector<std::string> headings;
  headings.reserve(columns.size());
  for (const Column* column : ordered) {
    alignment += column->style == Style::Text ? 'l' : 'r';
    headings.push_back(printable(column->heading));
  }
  Grid grid(std::move(alignment));
  grid.add(std::move(headings));
  const auto add = [&](const Row& row) {
    std::vector<std::string> cells;
    cells.reserve(columns.size());
    for (const Column* column : ordered) cells.push_back(cell_for_people(*column, row));
    grid.add(std::move(cells));
  };
  if (total != nullptr) add(*total);
  std::ranges::for_each(rows, add);
  return grid;
}

std::string wrapped(std::string_view text) {
  constexpr size_t width = 80;
  if (text.size() <= width) return std::string(text) + '\n';
  std::string lines;
  size_t used = 0;
  for (const std::string_view word : split(text, " ")) {
    const size_t size = display_width(word);
    if (used > 0) lines += used + 1 + size > width ? "\n  " : " ";
    used = (used > 0 && used + 1 + size > width ? 2 : used + (used > 0 ? 1 : 0)) + size;
    lines += word;
  }
  return lines + '\n';
}

}  // namespace corebusy
