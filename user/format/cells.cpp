#include "format/cells.hpp"

#include <cmath>

#include "base/text.hpp"
#include "format/escape.hpp"
#include "model/quantities.hpp"

namespace corebusy {

std::string number_for_people(Style style, double value) {
  switch (style) {
    case Style::Count:
      return grouped(value);
    case Style::Percent:
      return fixed(value, 1);
    case Style::SmallPercent:
      return fixed(value, 2);
    case Style::Share:
      return fixed(value, 2) + '%';
    case Style::Decimal:
      return grouped(value, value < 100 ? 2 : 0);
    case Style::Nanoseconds:
      return duration_text(value);
    case Style::Seconds:
      return duration_text(value * 1e9);
    case Style::Flag:
      return value > 0 ? "yes" : "no";
    default:
      return fixed(value, 0);
  }
}

std::string cell_for_people(const Column& column, const Row& row) {
  const Cell cell = column.value(row);
  if (const auto* text = std::get_if<std::string>(&cell)) return printable(*text);
  const Figure value = to_figure(cell);
  if (!value)
    return column.is_key && (!row.label.empty() || column.style == Style::Text) ? "" : "-";
  if (column.is_difference)
    return (*value < 0 ? "-" : "+") + number_for_people(column.style, std::abs(*value));
  std::string number = number_for_people(column.style, *value);
  if (column.is_estimate && column.is_estimate(row)) number.insert(0, 1, '~');
  return number;
}

std::string number_for_programs(Style style, double value) {
  switch (style) {
    case Style::Flag:
      return value > 0 ? "true" : "false";
    case Style::Id:
    case Style::Count:
    case Style::Nanoseconds:
      return fixed(value, 0);
    case Style::Mhz:
      return fixed(value, 1);
    case Style::Seconds:
      return fixed(value, 9);
    case Style::SmallPercent:
    case Style::Share:
      return fixed(value, 6);
    default:
      return fixed(value, 3);
  }
}

}  // namespace corebusy
