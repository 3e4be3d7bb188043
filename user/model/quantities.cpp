#include "model/quantities.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bitset>
#include <cmath>

#include "base/error.hpp"
#include "base/text.hpp"

namespace corebusy {

std::vector<int> parse_cpu_list(std::string_view text) {
  const auto bad = [&](std::string_view cause) {
    return usage_error(fmt::format("bad CPU list '{}': {}; write it like 0-3,8", text, cause));
  };
  std::bitset<max_cpus> chosen;
  for (const std::string_view item : split(text, ",")) {
    const size_t dash = item.find('-');
    const auto first = parse_number<unsigned>(trim(item.substr(0, dash)));
    const auto last = dash == std::string_view::npos
                          ? first
                          : parse_number<unsigned>(trim(item.substr(dash + 1)));
    if (!first || !last) throw bad(fmt::format("'{}' is not a number or a range", item));
    if (*first > *last) throw bad(fmt::format("'{}' runs backwards", item));
    if (*last >= max_cpus) throw bad(fmt::format("CPU numbers end at {}", max_cpus - 1));
    chosen |= ~std::bitset<max_cpus>() >> (max_cpus - 1 - (*last - *first)) << *first;
  }
  std::vector<int> cpus;
  for (int cpu = 0, left = chosen.count(); left > 0; cpu++) {
    if (!chosen[cpu]) continue;
    cpus.push_back(cpu);
    left--;
  }
  if (cpus.empty()) throw bad("it is empty");
  return cpus;
}

std::chrono::nanoseconds parse_duration(std::string_view text) {
  static constexpr auto units =
      std::to_array<std::pair<std::string_view, double>>({{"", 1e9},
                                                          {"us", 1e3},
                                                          {"ms", 1e6},
                                                          {"s", 1e9},
                                                          {"sec", 1e9},
                                                          {"m", 60e9},
                                                          {"min", 60e9},
                                                          {"h", 3600e9},
                                                          {"d", 86400e9}});
  constexpr double longest_ns = 3650 * 86400e9;
  const std::string lower = lowercase(trim(text));
  const std::string_view all = lower;
  const size_t digits = std::min(all.find_first_not_of("0123456789."), all.size());
  const auto number = parse_number<double>(all.substr(0, digits));
  const auto* unit = std::ranges::find_if(
      units, [&](const auto& known) { return known.first == trim(all.substr(digits)); });
  if (!number || unit == units.end()) {
    throw usage_error(fmt::format("bad duration '{}': write it like 250ms, 1.5s, 2m or 1h", text));
  }
  const double ns = *number * unit->second;
  if (ns < 1e6 || ns > longest_ns) {
    throw usage_error(fmt::format("bad duration '{}': give one from 1ms to 3650d", text));
  }
  return std::chrono::nanoseconds(std::llround(ns));
}

std::string cpu_list_text(std::span<const int> cpus) {
  std::string text;
  for (size_t first = 0, last = 0; first < cpus.size(); first = ++last) {
    while (last + 1 < cpus.size() && cpus[last + 1] - 1 == cpus[last]) last++;
    text += fmt::format("{}{}", first > 0 ? "," : "", cpus[first]);
    if (last > first) text += fmt::format("-{}", cpus[last]);
  }
  return text;
}

std::string duration_text(double ns) {
  if (ns < 999.5) return fixed(ns, 0) + " ns";
  const char* unit = "";
  for (const char* next : {"us", "ms", "s"}) {
    if (ns < 999.5) break;
    ns /= 1000;
    unit = next;
  }
  const int decimals = static_cast<int>(ns < 99.95) + static_cast<int>(ns < 9.995);
  return fixed(ns, decimals).append(" ").append(unit);
}

}  // namespace corebusy
