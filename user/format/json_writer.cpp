#include "format/json_writer.hpp"

#include <cmath>

#include "format/cells.hpp"
#include "format/escape.hpp"

namespace corebusy {

void JsonWriter::begin(std::string_view name) {
  if (!out_.empty() && out_.back() != '{' && out_.back() != '[') out_ += ", ";
  if (!name.empty()) out_.append(json_string(name)).append(": ");
}

void JsonWriter::text(std::string_view name, std::string_view value) {
  begin(name);
  out_ += json_string(value);
}

void JsonWriter::number(std::string_view name, Figure value, Style style) {
  begin(name);
  out_ += value && std::isfinite(*value) ? number_for_programs(style, *value) : "null";
}

void JsonWriter::value(std::string_view name, const Cell& cell, Style style) {
  if (const auto* words = std::get_if<std::string>(&cell)) {
    text(name, *words);
  } else {
    number(name, to_figure(cell), style);
  }
}

}  // namespace corebusy
