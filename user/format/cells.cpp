#include "format/cells.hpp"

#include <fmt/compile.h>

#include <cmath>
#include <ctime>

#include "base/clock.hpp"
#include "base/text.hpp"
#include "format/escape.hpp"
#include "model/quantities.hpp"

namespace corebusy {
namespace {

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

}  // namespace

std::string grouped(double value, int decimals) {
  std::string text = fixed(value, decimals);
  for (size_t at = std::min(text.find('.'), text.size()); at > (value < 0 ? 4U : 3U); at -= 3)
    text.insert(at - 3, ",");
  return text;
}

std::string utc_text(uint64_t unix_time_ns, int decimals) {
  const time_t seconds = unix_time_ns / second_ns;
  tm parts{};
  gmtime_r(&seconds, &parts);
  std::string text =
      fmt::format(FMT_COMPILE("{:04}-{:02}-{:02}T{:02}:{:02}:{:02}.{:09}"), parts.tm_year + 1900,
                  parts.tm_mon + 1, parts.tm_mday, parts.tm_hour, parts.tm_min, parts.tm_sec,
                  unix_time_ns % second_ns);
  text.resize(text.size() - 9 + decimals);
  return text += 'Z';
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
