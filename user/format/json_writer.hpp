#pragma once

#include <string>

#include "format/formats.hpp"

namespace corebusy {

// Writes JSON as it goes. A tree of 100,000 rows would take ten times the time and memory.
class JsonWriter {
 public:
  // An empty name is for an element of an array.
  template <typename Body>
  void object(std::string_view name, const Body& body) {
    nest(name, '{', '}', body);
  }
  template <typename Body>
  void array(std::string_view name, const Body& body) {
    nest(name, '[', ']', body);
  }

  void text(std::string_view name, std::string_view value);
  void number(std::string_view name, Figure value, Style style = Style::Count);
  void flag(std::string_view name, bool value) { number(name, value ? 1 : 0, Style::Flag); }
  void value(std::string_view name, const Cell& cell, Style style);
  void cell(const Column& column, const Row& row) {
    value(column.field, column.value(row), column.style);
  }
  void write_if_long(const Page& page) { page.write_if_long(out_); }

  [[nodiscard]] std::string line() && { return std::move(out_) + '\n'; }

 private:
  void begin(std::string_view name);
  template <typename Body>
  void nest(std::string_view name, char open, char close, const Body& body) {
    begin(name);
    out_ += open;
    body();
    out_ += close;
  }

  std::string out_;
};

}  // namespace corebusy
