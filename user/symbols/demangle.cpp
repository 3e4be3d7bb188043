#include "symbols/demangle.hpp"

#include <cxxabi.h>

#include <algorithm>
#include <cstdlib>
#include <string_view>

#include "base/owned.hpp"

namespace corebusy {
namespace {

constexpr size_t max_mangled_bytes = 1024;
constexpr size_t max_demangled_bytes = 4096;
// Every three back-references can triple the output, and the demangler cannot be interrupted.
constexpr size_t max_expansion_cost = 24;
constexpr size_t pack_expansion_cost = 10;

// Errs on the high side: it also counts look-alikes inside identifiers.
size_t expansion_cost(std::string_view name) {
  constexpr auto none = std::string_view::npos;
  size_t cost = 0;
  bool in_expression = false;
  for (size_t at = 0; at < name.size(); ++at) {
    const std::string_view rest = name.substr(at);
    if (rest[0] == 'S' || rest[0] == 'T') {
      const size_t end = rest.find_first_not_of("0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ");
      if (end != none && rest[end] == '_') ++cost;
    }
    in_expression |= rest[0] == 'X' || rest[0] == 'A' || rest[0] == 'D';
    if (rest.starts_with("Dp") || (in_expression && rest.starts_with("sp"))) {
      cost += pack_expansion_cost;
    }
  }
  return cost;
}

std::string_view without_qualifiers(std::string_view name) {
  for (const std::string_view qualifier : {" &&", " &", " volatile", " const"}) {
    if (name.ends_with(qualifier)) name.remove_suffix(qualifier.size());
  }
  return name;
}

}  // namespace

// The parameter types follow the name, so the shortest prefix that demangles is the name alone.
// Cutting the output instead would mean parsing C++.
std::string demangle(const std::string& symbol) {
  if (!symbol.starts_with("_Z")) return symbol;
  const bool nested = symbol.starts_with("_ZN");
  for (size_t size = 3; size <= std::min(symbol.size(), max_mangled_bytes); ++size) {
    const bool more_follows = symbol[size] == 'I' || symbol[size] == 'B';  // Template, ABI tag.
    if (nested ? symbol[size - 1] != 'E' : more_follows) continue;
    const std::string prefix = symbol.substr(0, size);
    if (expansion_cost(prefix) > max_expansion_cost) break;
    const Owned<char, std::free> text(
        abi::__cxa_demangle(prefix.c_str(), nullptr, nullptr, nullptr));
    if (!text) continue;
    const std::string_view name = without_qualifiers(text.get());
    return name.size() <= max_demangled_bytes ? std::string(name) : symbol;
  }
  return symbol;
}

}  // namespace corebusy
