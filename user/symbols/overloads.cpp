#include "symbols/overloads.hpp"

#include <charconv>
#include <span>

#include "symbols/demangle.hpp"

namespace corebusy {
namespace {

constexpr uint64_t max_scanned_string_bytes = uint64_t{256} << 20;
constexpr size_t max_scanned_names = size_t{2} << 20;
constexpr size_t scan_block_bytes = size_t{64} << 10;
constexpr size_t max_compared_namesakes = 32;

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }
bool is_small_letter(char letter) { return letter >= 'a' && letter <= 'z'; }

// The length of the next piece of a mangled name that must not be read letter by letter.
size_t token_size(std::string_view rest) {
  const auto through = [&](char last) { return std::min(rest.find(last), rest.size() - 1) + 1; };
  const char second = rest.size() > 1 ? rest[1] : '\0';
  if (is_digit(rest[0])) {  // an identifier, after its length
    uint16_t length = 0;
    const char* text = std::from_chars(rest.begin(), rest.end(), length).ptr;
    return std::min<size_t>(text - rest.begin() + length, rest.size());
  }
  if (rest[0] == 'S' || rest[0] == 'T') return is_small_letter(second) ? 2 : through('_');
  if (rest[0] == 'A') return through('_');                               // an array's size
  if ((rest[0] == 'C' || rest[0] == 'D') && is_digit(second)) return 2;  // a constructor
  return 1;
}

uint32_t stem_hash(std::string_view symbol) {
  return std::hash<std::string_view>()(mangled_stem(symbol));
}

}  // namespace

std::string_view mangled_stem(std::string_view symbol) {
  if (!symbol.starts_with("_Z")) return {};
  const bool is_nested = symbol.starts_with("_ZN");
  // Skips what overloads may differ in: `static`, and the qualifiers of `this`.
  symbol.remove_prefix(
      std::min(symbol.size(), symbol.find_first_not_of(is_nested ? "VKRO" : "L", 2 + is_nested)));
  size_t at = !is_nested && symbol.starts_with("St") ? 2 : 0;
  if (at == symbol.size()) return symbol;
  if (!is_nested) {
    // Thunks, lambdas and the like count as having no overloads.
    if (!is_digit(symbol[at]) && !is_small_letter(symbol[at])) return symbol;
    at += is_digit(symbol[at]) ? token_size(symbol.substr(at)) : 2;
    if (at >= symbol.size() || symbol[at] != 'I') return symbol.substr(0, at);
    at++;
  }
  int literal_depth = -1;
  for (int depth = 1; depth > 0 && at < symbol.size();) {
    const std::string_view rest = symbol.substr(at);
    const bool in_arguments = !is_nested || depth > 1;
    const bool is_operator = !in_arguments && is_small_letter(rest[0]);
    const size_t size = is_operator ? 2 : token_size(rest);
    const char letter = size == 1 ? rest[0] : '\0';
    at += size;
    if (letter == 'E') depth--;
    if (letter == 'I' || letter == 'N' || letter == 'J' || letter == 'F' || letter == 'X') depth++;
    // A constant is L, its type, its value and E.
    if (letter == 'L' && in_arguments) {
      literal_depth = depth;
    } else if (depth == literal_depth) {
      at = std::min(symbol.find('E', at), symbol.size()) + 1;
      literal_depth = -1;
    }
  }
  return symbol.substr(0, at);
}

void Overloads::load(const StringTable& strings) {
  is_loaded_ = true;
  std::vector<Namesake> all;
  const uint64_t size = std::min(strings.size, max_scanned_string_bytes);
  for (uint64_t start = 0; start < size && all.size() < max_scanned_names;) {
    const std::string block =
        strings.source->read(strings.offset + start, std::min(size - start, scan_block_bytes));
    size_t at = 0;
    for (size_t end = 0; (end = block.find('\0', at)) != std::string::npos; at = end + 1) {
      // The linker stores a name that is the tail of another only within that other. A file's
      // initializer is named after a function, and so can hide that function's name.
      constexpr std::string_view initializer = "_GLOBAL__sub_I_";
      if (block.compare(at, initializer.size(), initializer) == 0) at += initializer.size();
      const std::string_view name = std::string_view(block).substr(at, end - at);
      if (name.starts_with("_Z"))
        all.push_back({stem_hash(name), static_cast<uint32_t>(start + at)});
    }
    start += at > 0 ? at : scan_block_bytes;
  }
  std::sort(all.begin(), all.end());
  for (size_t i = 0; i < all.size(); i++) {
    const auto is_like = [&](size_t other) {
      return other < all.size() && all[other].stem_hash == all[i].stem_hash;
    };
    if (is_like(i - 1) || is_like(i + 1)) namesakes_.push_back(all[i]);
  }
}

std::string Overloads::signature_if_overloaded(const StringTable& strings,
                                               const std::string& symbol) {
  if (!is_loaded_) load(strings);
  const auto [first, last] =
      std::equal_range(namesakes_.begin(), namesakes_.end(), Namesake{stem_hash(symbol)});
  if (first == last) return {};
  const std::string name = demangle(symbol);
  std::string signature = signature_of(symbol);
  const std::span compared(first, std::min<size_t>(last - first, max_compared_namesakes));
  const bool is_overloaded = std::ranges::any_of(compared, [&](const Namesake& namesake) {
    const std::string other = strings.symbol_at(namesake.name_offset);
    return other != symbol && demangle(other) == name && signature_of(other) != signature;
  });
  return is_overloaded ? signature : "";
}

}  // namespace corebusy
