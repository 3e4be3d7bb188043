#pragma once

#include <span>
#include <string>
#include <vector>

#include "report/report.hpp"

namespace corebusy {

// Printable cells, lined up in columns.
class Grid {
 public:
  // One letter for each column: 'l' or 'r'.
  explicit Grid(std::string alignment);

  // Cells that are left out are empty.
  void add(std::initializer_list<std::string_view> row);
  // The next cell, row by row.
  void add_cell(std::string_view cell);

  [[nodiscard]] size_t size() const { return cells_.size() / widths_.size(); }
  [[nodiscard]] std::string line(size_t row) const;
  [[nodiscard]] std::string text() const;

 private:
  struct Piece {
    size_t start;
    uint32_t size;
    uint32_t width;
  };

  void append_line(size_t row, std::string& text) const;

  std::string alignment_;
  std::vector<size_t> widths_;
  std::string bytes_;
  std::vector<Piece> cells_;
};

// The headings, the total if given, then the rows. Names, which vary in length, go last.
Grid grid_of(std::span<const Column> columns, const Row* total, std::span<const Row> rows);

// Breaks printable text into lines of at most 80 cells.
std::string wrapped(std::string_view text);

}  // namespace corebusy
