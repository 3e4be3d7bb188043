#pragma once

#include <string>
#include <string_view>

namespace corebusy {

// Names are arbitrary bytes. These make them text, and never make two names equal: a byte that is
// not text becomes \xNN, and so does a backslash that could be mistaken for the start of that.

// Escapes invalid UTF-8, and control and direction codes.
std::string printable(std::string_view bytes);
// Also escapes a separator, for formats that have no quoting.
std::string printable_without(std::string_view bytes, std::string_view separator);
// Escapes only invalid UTF-8, as JSON has its own way for the rest. With the quotes.
std::string json_string(std::string_view bytes);
// Also keeps a spreadsheet from taking the field for a formula.
std::string csv_field(std::string_view bytes);
std::string xml_text(std::string_view bytes);
std::string prometheus_label(std::string_view bytes);

std::string replaced(std::string text, std::string_view from, std::string_view to);

// In terminal cells, of printable text.
size_t display_width(std::string_view text);
std::string_view cut_to_width(std::string_view text, size_t width);

}  // namespace corebusy
