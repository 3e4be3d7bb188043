#include "format/cells.hpp"

#include <fmt/format.h>

#include <cmath>
#include <ctime>

#include "format/escape.hpp"
#include "model/quantities.hpp"

namespace corebusy {
namespace {

std::string number_for_people(Style style, double value) {
  switch (style) {
    case Style::Count:
      return grouped(value);
    case Style::Percent:
      return fmt::format("{:.1f}", value);
    case Style::SmallPercent:
      return fmt::format("{:.2f}", value);
    case Style::Share:
      return fmt::format("{:.2f}%", value);
    case Style::Decimal:
      return grouped(value, value < 100 ? 2 : 0);
    case Style::Nanoseconds:
      return duration_text(value);
    case Style::Seconds:
      return duration_text(value * 1e9);
    case Style::Flag:
      return value > 0 ? "yes" : "no";
    default:
      return fmt::format("{:.0f}", value);
  }
}

}  // namespace

std::string grouped(double value, int decimals) {
  std::string text = fmt::format("{:.{}f}", value, decimals);
  for (size_t at = std::min(text.find('.'), text.size()); at > (value < 0 ? 4U : 3U); at -= 3)
    text.insert(at - 3, ",");
  return text;
}

std::string utc_text(uint64_t unix_time_ns, int decimals) {
  const time_t seconds = unix_time_ns / 1'000'000'000;
  tm parts{};
  gmtime_r(&seconds, &parts);
  return fmt::format("{:04}-{:02}-{:02}T{:02}:{:02}:{:02}.{}Z", parts.tm_year + 1900,
                     parts.tm_mon + 1, parts.tm_mday, parts.tm_hour, parts.tm_min, parts.tm_sec,
                     fmt::format("{:09}", unix_time_ns % 1'000'000'000).substr(0, decimals));
}

std::string cell_for_people(const Column& column, const Row& row) {
  const Cell cell = column.value(row);
  if (const auto* text = std::get_if<std::string>(&cell)) return printable(*text);
  const Figure value = to_figure(cell);
  if (!value)
    return column.is_key && (!row.label.empty() || column.style == Style::Text) ? "" : "-";
  if (column.is_difference)
    return (*value < 0 ? "-" : "+") + number_for_people(column.style, std::abs(*value));
  return (column.is_estimate && column.is_estimate(row) ? "~" : "") +
         number_for_people(column.style, *value);
}

std::string number_for_programs(Style style, double value) {
  switch (style) {
    case Style::Flag:
      return value > 0 ? "true" : "false";
    case Style::Id:
    case Style::Count:
    case Style::Nanoseconds:
      return std::abs(value) < 1e18 ? fmt::format_int(std::llround(value)).str()
                                    : fmt::format("{:.0f}", value);
    case Style::Mhz:
      return fmt::format("{:.1f}", value);
    case Style::Seconds:
      return fmt::format("{:.9f}", value);
    case Style::SmallPercent:
    case Style::Share:
      return fmt::format("{:.6f}", value);
    default:
      return fmt::format("{:.3f}", value);
  }
}

}  // namespace corebusy
