#include "probes/kallsyms.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "host/host.hpp"

namespace corebusy {

Kallsyms::Kallsyms() {
  const std::string text = Host().text("/proc/kallsyms");
  for (const std::string_view line : split(text, "\n")) {
    const auto columns = split(line, " \t");
    if (columns.size() < 3) continue;
    Symbol symbol{parse_number<uint64_t>(columns[0], 16).value_or(0)};
    if (columns[1].find_first_of("tTwW") != std::string_view::npos) symbol.name = columns[2];
    if (!symbol.name.empty() && columns.size() > 3 && columns[3] != "[bpf]")
      symbol.name.append(" ").append(columns[3]);
    symbols_.push_back(std::move(symbol));
  }
  std::ranges::stable_sort(symbols_, {}, &Symbol::address);
}

// The list has no sizes, and code that was loaded since is not in it.
std::string Kallsyms::name_at(uint64_t address) const {
  constexpr uint64_t longest_function = 1 << 16;
  const auto after = std::ranges::upper_bound(symbols_, address, {}, &Symbol::address);
  if (after == symbols_.begin() || address - after[-1].address > longest_function) return "";
  return after[-1].name;
}

std::string Kallsyms::variant_of(std::string_view function) const {
  const auto found = std::ranges::find_if(symbols_, [&](const Symbol& symbol) {
    const std::string_view name = symbol.name;
    return name.substr(0, name.find('.')) == function && !name.ends_with(".cold");
  });
  return found == symbols_.end() ? "" : found->name;
}

}  // namespace corebusy
