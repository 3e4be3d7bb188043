#include "probes/kallsyms.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "host/host.hpp"

namespace corebusy {

// Lines are like "ffffffff81000000 T name", and for a module end in a tab and "[module]".
Kallsyms::Kallsyms() : text_(Host().text("/proc/kallsyms")) {
  constexpr size_t digits = 16;
  for (std::string_view rest = text_; rest.size() > digits + 3;) {
    const std::string_view line = rest.substr(0, rest.find('\n', digits + 3));
    rest.remove_prefix(std::min(line.size() + 1, rest.size()));
    const bool is_code = std::string_view("tTwW").find(line[digits + 1]) != std::string_view::npos;
    symbols_.push_back({parse_number<uint64_t>(line.substr(0, digits), 16).value_or(0),
                        is_code ? line.substr(digits + 3) : ""});
  }
  // The kernel's own are in order already.
  const auto modules = std::ranges::is_sorted_until(symbols_, {}, &Symbol::address);
  std::ranges::stable_sort(modules, symbols_.end(), {}, &Symbol::address);
  std::ranges::inplace_merge(symbols_, modules, {}, &Symbol::address);
}

// The list has no sizes, and code that was loaded since is not in it.
std::string Kallsyms::name_at(uint64_t address) const {
  constexpr uint64_t longest_function = 1 << 16;
  const auto after = std::ranges::upper_bound(symbols_, address, {}, &Symbol::address);
  if (after == symbols_.begin() || address - after[-1].address > longest_function) return "";
  std::string name(after[-1].name);
  if (name.ends_with("\t[bpf]")) name.erase(name.find('\t'));
  std::ranges::replace(name, '\t', ' ');
  return name;
}

std::string Kallsyms::variant_of(std::string_view function) const {
  const auto found = std::ranges::find_if(symbols_, [&](const Symbol& symbol) {
    const std::string_view name = symbol.name;
    return name.substr(0, name.find('.')) == function && !name.ends_with(".cold");
  });
  return found == symbols_.end() ? "" : std::string(found->name);
}

}  // namespace corebusy
