#pragma once

#include <functional>
#include <span>
#include <variant>

#include "report/row.hpp"
#include "report/view.hpp"

namespace corebusy {

// Nothing stands for unknown.
using Cell = std::variant<std::monostate, double, std::string, bool>;

enum class Style {
  Text,
  Id,
  Count,
  Mhz,
  Percent,
  SmallPercent,
  Share,
  Decimal,
  Nanoseconds,
  Seconds,
  Flag
};

struct Column {
  std::string field;
  std::string heading;
  Style style = Style::Text;
  unsigned in_table = 0;  // the kinds of row whose table has it by default
  unsigned in_data = 0;   // the kinds of row that have it at all
  std::function<Cell(const Row&)> value;
  std::function<bool(const Row&)> is_estimate;
  bool is_key = false;
  bool is_event = false;
  bool is_compared = false;  // in the table of a comparison, by default
  bool is_difference = false;
  bool is_on_request = false;  // even where a format has every column
};

Cell to_cell(Figure figure);
Figure to_figure(const Cell& cell);

std::vector<Column> key_columns(const ViewOptions& options);

// By field or heading, in any case. Throws a usage Error that lists the fields.
const Column& find_column(std::span<const Column> columns, std::string_view name);
// The keys, and the figures that `options` asks for.
std::vector<Column> choose_columns(std::span<const Column> all, const ViewOptions& options,
                                   RowKind kind);

}  // namespace corebusy
