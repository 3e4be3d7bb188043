#include "host/cpu_statistics.hpp"

#include <unistd.h>

namespace corebusy {

std::map<int, uint64_t> steal_ns(const Host& host) {
  constexpr size_t steal_column = 8;
  const uint64_t tick_ns = 1'000'000'000 / sysconf(_SC_CLK_TCK);
  const std::string text = host.text("/proc/stat");
  std::map<int, uint64_t> steal;
  for (const std::string_view line : split(text, "\n")) {
    if (!line.starts_with("cpu")) break;
    const auto columns = split(line, " ");
    const auto cpu = parse_number<int>(columns[0].substr(3));
    if (!cpu || columns.size() <= steal_column) continue;
    if (const auto ticks = parse_number<uint64_t>(columns[steal_column]))
      steal[*cpu] = *ticks * tick_ns;
  }
  return steal;
}

std::map<int, InterruptCounts> interrupt_counts(const Host& host) {
  const std::string text = host.text("/proc/interrupts");
  const auto lines = split(text, "\n");
  std::map<int, InterruptCounts> counts;
  if (lines.empty()) return counts;
  std::vector<InterruptCounts*> cpus;
  for (const std::string_view heading : split(lines[0], " ")) {
    if (heading.starts_with("CPU"))
      cpus.push_back(&counts[parse_number<int>(heading.substr(3)).value_or(-1)]);
  }
  for (size_t row = 1; row < lines.size(); row++) {
    const auto columns = split(lines[row], " ");
    // Rows of errors have one count for the whole machine, and no description.
    if (columns.size() <= cpus.size() + 1) continue;
    for (size_t i = 0; i < cpus.size(); i++) {
      const uint32_t count = parse_number<uint64_t>(columns[i + 1]).value_or(0);
      cpus[i]->all += count;
      if (columns[0] == "NMI:") cpus[i]->nmis = count;
    }
  }
  return counts;
}

}  // namespace corebusy
