// A reader of each format gets a name's bytes back, so no two names can come out the same.
#include <nlohmann/json.hpp>

#include "arbitrary.hpp"
#include "format/escape.hpp"
#include "shown.hpp"

namespace corebusy {
namespace {

// Undoes \xNN, for the bytes that we escape: not, for instance, systemd's own "\x2d".
std::string unescaped(std::string_view text, char separator = 0) {
  std::string bytes;
  while (!text.empty()) {
    const int byte = text.starts_with("\\x") && text.size() >= 4
                         ? parse_number<uint8_t>(text.substr(2, 2), 16).value_or('a')
                         : 'a';
    const bool is_escape = byte < ' ' || byte > '~' || byte == '\\' || byte == separator;
    bytes += is_escape ? static_cast<char>(byte) : text.front();
    text.remove_prefix(is_escape ? 4 : 1);
  }
  return bytes;
}

// Undoes a format's own quoting, in which `specials` never stand alone.
std::string unquoted(std::string_view text, std::string_view specials,
                     const std::map<std::string, char>& codes) {
  std::string plain;
  while (!text.empty()) {
    const auto code =
        std::ranges::find_if(codes, [&](const auto& c) { return text.starts_with(c.first); });
    RC_ASSERT(code != codes.end() || specials.find(text.front()) == std::string_view::npos);
    plain += code != codes.end() ? code->second : text.front();
    text.remove_prefix(code != codes.end() ? code->first.size() : 1);
  }
  return plain;
}

// A whole report of one task or function with this name.
std::string report_naming(const std::string& name, const ViewOptions& options) {
  Window window = window_of({cpu_with(0, running(3000, 1))});
  window.tasks = {ran(task_named(7, name), 3000, second_ns)};
  window.tables = tables_of({{"app", name, false, true}});
  add_samples(window, task_named(7, "app"), {0}, 3000, second_ns);
  return Shown(run_with_an_event(), options, {window}).text();
}

PROPERTY(Escaping, Terminal) {
  const std::string name = any_name();
  const std::string text = printable(name);
  RC_ASSERT(unescaped(text) == name);
  RC_ASSERT(
      std::ranges::none_of(text, [](unsigned char byte) { return byte < ' ' || byte == 0x7f; }));
  for (const char* code : {"\u009b", "\u202e", "\uffff"})
    RC_ASSERT(text.find(code) == std::string::npos);
  RC_ASSERT(
      nlohmann::json::accept('"' + replaced(replaced(text, "\\", ""), "\"", "") + '"'));  // UTF-8
  RC_ASSERT(report_naming(name, stat_by("comm")).find(text) != std::string::npos);
}

PROPERTY(Escaping, Json) {
  const std::string name = any_name();
  const auto report =
      nlohmann::json::parse(report_naming(name, stat_by("comm", {.format = &json_format})));
  RC_ASSERT(unescaped(report["rows"][0]["comm"].get<std::string>()) == name);
}

PROPERTY(Escaping, Csv) {
  const std::string name = any_name();
  const std::string text =
      report_naming(name, stat_by("comm", {.format = &csv_format, .columns = {"comm"}}));
  RC_ASSERT(std::ranges::count(text, '\n') == 2);
  std::string field = text.substr(5, text.size() - 6);
  field = field.starts_with('"')
              ? unquoted(field.substr(1, field.size() - 2), "\"", {{"\"\"", '"'}})
              : unquoted(field, "\",", {});
  RC_ASSERT(field.find_first_of("=+-@") != size_t{0});
  RC_ASSERT(unescaped(field.substr(field.starts_with('\'') ? 1 : 0)) == name);
}

PROPERTY(Escaping, Separated) {
  const std::string name = below(8) == 0 ? any_name() + "\\x2c" : any_name();
  const std::string text =
      report_naming(name, stat_by("comm", {.format = &separated_format, .separator = ","}));
  RC_ASSERT(std::ranges::count(text, ',') == 7);
  RC_ASSERT(unescaped(text.substr(0, text.find(',')), ',') == name);
}

PROPERTY(Escaping, Folded) {
  const std::string name = any_name();
  const std::string text =
      report_naming(name, view_by(View::Profile, "", {.format = &folded_format, .stacks = true}));
  RC_ASSERT(std::ranges::count(text, ';') == 1);
  RC_ASSERT(std::ranges::count(text, '\n') == 1);
  RC_ASSERT(unescaped(text, ';') == "app;" + name + " 1000000\n");
}

PROPERTY(Escaping, Svg) {
  const std::string name = any_name();
  const std::string text = xml_text(name);
  RC_ASSERT(unescaped(unquoted(text, "<>&", {{"&lt;", '<'}, {"&gt;", '>'}, {"&amp;", '&'}})) ==
            name);
  const std::string svg =
      report_naming(name, view_by(View::Profile, "", {.format = &svg_format, .stacks = true}));
  RC_ASSERT(svg.find("<title>" + text + '\n') != std::string::npos);
}

PROPERTY(Escaping, Prometheus) {
  const std::string name = any_name();
  RC_ASSERT(unescaped(unquoted(prometheus_label(name), "\\\"\n",
                               {{"\\\\", '\\'}, {"\\\"", '"'}})) == name);
}

}  // namespace
}  // namespace corebusy
