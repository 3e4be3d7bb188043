#include "format/escape.hpp"

#include <fmt/format.h>
#include <utf8proc.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/text.hpp"

namespace corebusy {
namespace {

struct Character {
  utf8proc_int32_t code = -1;  // -1 for a byte that starts none
  size_t size = 1;
};

Character first_character(std::string_view bytes) {
  Character character;
  const auto size = utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(bytes.data()),
                                     bytes.size(), &character.code);
  return size > 0 ? Character{character.code, static_cast<size_t>(size)} : Character{};
}

bool is_plain(std::string_view bytes) {
  return std::ranges::all_of(
      bytes, [](char byte) { return byte >= ' ' && byte <= '~' && byte != '\\' && byte != '"'; });
}

bool is_control(utf8proc_int32_t code) {
  const utf8proc_category_t category = utf8proc_category(code);
  return category == UTF8PROC_CATEGORY_CC || category == UTF8PROC_CATEGORY_CF ||
         category == UTF8PROC_CATEGORY_ZL || category == UTF8PROC_CATEGORY_ZP || code == 0xfffe ||
         code == 0xffff;
}

// We never escape other printable ASCII, so systemd's "\x2d" stays as it is.
bool looks_like_our_escape(std::string_view bytes, std::string_view separator) {
  const auto value = bytes.size() >= 4 && bytes.starts_with("\\x")
                         ? parse_number<uint8_t>(bytes.substr(2, 2), 16)
                         : std::nullopt;
  return value && (*value < ' ' || *value > '~' || *value == '\\' ||
                   separator.find(static_cast<char>(*value)) != std::string_view::npos);
}

std::string escape_bytes(std::string_view bytes, bool controls_too,
                         std::string_view separator = "") {
  if (is_plain(bytes) && separator.empty()) return std::string(bytes);
  std::string text;
  while (!bytes.empty()) {
    const auto [code, size] = first_character(bytes);
    if (code < 0 || (controls_too && is_control(code)) || looks_like_our_escape(bytes, separator) ||
        separator.find(bytes.front()) != std::string_view::npos) {
      for (const char byte : bytes.substr(0, size))
        text += fmt::format("\\x{:02x}", static_cast<uint8_t>(byte));
    } else {
      text += bytes.substr(0, size);
    }
    bytes.remove_prefix(size);
  }
  return text;
}

}  // namespace

std::string printable(std::string_view bytes) { return escape_bytes(bytes, true); }

std::string printable_without(std::string_view bytes, std::string_view separator) {
  return escape_bytes(bytes, true, separator);
}

std::string json_string(std::string_view bytes) {
  if (is_plain(bytes)) return fmt::format("\"{}\"", bytes);
  return nlohmann::json(escape_bytes(bytes, false))
      .dump(-1, ' ', true, nlohmann::json::error_handler_t::replace);
}

std::string csv_field(std::string_view bytes) {
  std::string text = printable(bytes);
  if (text.find_first_of("=+-@' ") == 0) text.insert(0, "'");
  if (text.find_first_of(",;\"") == std::string::npos) return text;
  return fmt::format("\"{}\"", replaced(std::move(text), "\"", "\"\""));
}

std::string xml_text(std::string_view bytes) {
  return replaced(replaced(replaced(printable(bytes), "&", "&amp;"), "<", "&lt;"), ">", "&gt;");
}

std::string prometheus_label(std::string_view bytes) {
  return replaced(replaced(printable(bytes), "\\", "\\\\"), "\"", "\\\"");
}

std::string replaced(std::string text, std::string_view from, std::string_view to) {
  if (text.find(from) == std::string::npos) return text;
  std::string result;
  size_t done = 0;
  for (size_t at = 0; (at = text.find(from, done)) != std::string::npos; done = at + from.size()) {
    result.append(text, done, at - done).append(to);
  }
  return result.append(text, done);
}

size_t display_width(std::string_view text) {
  if (std::ranges::all_of(text, [](char byte) { return (byte & 0x80) == 0; })) return text.size();
  size_t width = 0;
  for (Character character; !text.empty(); text.remove_prefix(character.size)) {
    character = first_character(text);
    width += utf8proc_charwidth(character.code);
  }
  return width;
}

std::string_view cut_to_width(std::string_view text, size_t width) {
  size_t end = 0;
  for (size_t used = 0; end < text.size();) {
    const auto [code, size] = first_character(text.substr(end));
    used += utf8proc_charwidth(code);
    if (used > width) break;
    end += size;
  }
  return text.substr(0, end);
}

}  // namespace corebusy
