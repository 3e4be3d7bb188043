#include "format/grid.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "format/cells.hpp"
#include "format/escape.hpp"

namespace corebusy {

Grid::Grid(std::string alignment) : alignment_(std::move(alignment)), widths_(alignment_.size()) {
  bytes_.reserve(512);
  cells_.reserve(48);
}

void Grid::add(std::initializer_list<std::string_view> row) {
  for (const std::string_view cell : row) add_cell(cell);
  cells_.resize(cells_.size() + widths_.size() - row.size());
}

void Grid::add_cell(std::string_view cell) {
  constexpr size_t widest = 120;  // so that one long name does not pad every other line
  const uint32_t width =
      std::min(std::max<size_t>(display_width(cell), cell.empty() ? 0 : 1), widest);
  size_t& column_width = widths_[cells_.size() % widths_.size()];
  column_width = std::max<size_t>(column_width, width);
  cells_.push_back({bytes_.size(), static_cast<uint32_t>(cell.size()), width});
  bytes_ += cell;
}

void Grid::append_line(size_t row, std::string& text) const {
  const std::span<const Piece> pieces(&cells_[row * widths_.size()], widths_.size());
  size_t position = text.size();
  size_t end = position;
  size_t room = 0;
  for (size_t i = 0; i < pieces.size(); i++) room += pieces[i].size + widths_[i] + 2;
  text.append(room, ' ');
  for (size_t i = 0; i < pieces.size(); i++) {
    const auto [start, size, width] = pieces[i];
    const size_t padding = widths_[i] - width;
    if (size > 0) {
      const size_t at = position + (alignment_[i] == 'r' ? padding : 0);
      end = at + bytes_.copy(&text[at], size, start);
    }
    if (widths_[i] > 0) position += size + padding + 2;
  }
  text.resize(end);
}

std::string Grid::line(size_t row) const {
  std::string text;
  append_line(row, text);
  return text;
}

std::string Grid::text() const {
  std::string text;
  text.reserve(2 * bytes_.size() + 4 * cells_.size());
  for (size_t row = 0; row < size(); row++) {
    append_line(row, text);
    text += '\n';
  }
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
  for (const Column* column : ordered) alignment += column->style == Style::Text ? 'l' : 'r';
  Grid grid(std::move(alignment));
  for (const Column* column : ordered)
    grid.add_cell(column->is_event ? printable(column->heading) : column->heading);
  const auto add = [&](const Row& row) {
    for (const Column* column : ordered) grid.add_cell(cell_for_people(*column, row));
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
