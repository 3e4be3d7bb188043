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
  explicit Grid(std::string alignment)
      : alignment_(std::move(alignment)), widths_(alignment_.size()) {}

  void add(std::vector<std::string> cells);
  [[nodiscard]] size_t size() const { return rows_.size(); }
  [[nodiscard]] std::string line(size_t row) const;
  [[nodiscard]] std::string text() const;

 private:
  std::string alignment_;
  std::vector<size_t> widths_;
  std::vector<std::vector<std::string>> rows_;
};

// The headings, the total if given, then the rows. Names, which vary in length, go last.
Grid grid_of(std::span<const Column> columns, const Row* total, std::span<const Row> rows);

// Breaks printable text into lines of at most 80 cells.
std::string wrapped(std::string_view text);

}  // namespace corebusy
