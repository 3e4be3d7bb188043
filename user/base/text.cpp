#include "base/text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

namespace corebusy {

std::string_view trim(std::string_view text) {
  constexpr std::string_view blanks = " \t\r\n";
  const size_t first = text.find_first_not_of(blanks);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(blanks) - first + 1);
}

std::string lowercase(std::string_view text) {
  std::string lower(text);
  for (char& letter : lower) {
    if (letter >= 'A' && letter <= 'Z') letter += 'a' - 'A';
  }
  return lower;
}

std::string fixed(double value, int decimals) {
  double scaled = std::abs(value);
  for (int i = 0; i < decimals; i++) scaled *= 10;
  if (!(scaled < 1e18)) return fmt::format("{:.{}f}", value, decimals);
  std::array<char, 32> digits;
  auto* first = digits.end();
  for (auto rest = static_cast<uint64_t>(std::llround(scaled)); rest > 0 || decimals >= 0;
       rest /= 10) {
    *--first = static_cast<char>('0' + rest % 10);
    if (--decimals == 0) *--first = '.';
  }
  if (value < 0) *--first = '-';
  return {first, digits.end()};
}

std::vector<std::string_view> split(std::string_view text, std::string_view separators) {
  std::vector<std::string_view> pieces;
  while (!text.empty()) {
    const size_t end = std::min(text.find_first_of(separators), text.size());
    if (const auto piece = trim(text.substr(0, end)); !piece.empty()) pieces.push_back(piece);
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return pieces;
}

}  // namespace corebusy
