#pragma once

#include <charconv>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace corebusy {

std::string_view trim(std::string_view text);
std::string lowercase(std::string_view text);

// Formats with `decimals` digits after the point, at most 9. This runs far less code than fmt's
// printer for doubles.
std::string fixed(double value, int decimals);

// The trimmed, non-empty pieces between any of the separators.
std::vector<std::string_view> split(std::string_view text, std::string_view separators);

// The number that is all of `text`, whatever the locale. Integers take a base.
template <typename Number, typename... Base>
std::optional<Number> parse_number(std::string_view text, Base... base) {
  Number value{};
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, value, base...);
  if (error != std::errc{} || stop != end) return std::nullopt;
  return value;
}

}  // namespace corebusy
