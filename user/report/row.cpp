#include "report/row.hpp"

namespace corebusy {

size_t RowKeyHash::operator()(const RowKey& key) const {
  size_t hash = key.start_ns;
  const auto mix = [&](size_t part) { hash = (hash ^ part) * 0x9e3779b97f4a7c15 + (hash >> 32); };
  for (const int id :
       {key.socket, key.die, key.core, key.node, key.cpu, key.pid, key.tid, key.frame})
    mix(id);
  for (const std::string* text :
       {&key.type, &key.cgroup, &key.comm, &key.dso, &key.symbol, &key.line, &key.handler}) {
    if (!text->empty()) mix(std::hash<std::string>{}(*text));
  }
  return hash;
}

std::string brief_symbol(const std::string& symbol) {
  constexpr size_t long_name = 60;
  if (symbol.size() <= long_name) return symbol;
  std::string brief;
  int depth = 0;
  for (const char letter : symbol) {
    const bool is_operator = brief.ends_with("operator") || brief.ends_with("operator<");
    if (letter == '<' && !is_operator && depth++ == 0) brief += "<...";
    if (letter == '>' && depth > 0) depth--;
    if (depth == 0) brief += letter;
  }
  return depth == 0 ? brief : symbol;
}

std::string symbol_label(const Frame& frame) {
  return !frame.resolved && frame.symbol.starts_with("0x") ? frame.dso + "+" + frame.symbol
                                                           : frame.symbol;
}

}  // namespace corebusy
