#include "tui/cpu_bars.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace corebusy {
namespace {

constexpr int narrowest_meter = 26;
constexpr int longest_history = 60;

Look look_of(Figure percent) {
  if (percent > 90) return Look::Hot;
  return percent > 60 ? Look::Warm : Look::Good;
}

std::string_view level_of(Figure percent, bool has_unicode) {
  static constexpr std::array<std::string_view, 8> blocks{"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
  if (!percent) return " ";
  const auto level =
      static_cast<size_t>(std::clamp(*percent / 100 * blocks.size(), 0.0, blocks.size() - 1.0));
  return has_unicode ? blocks[level] : std::string_view("_.:-=+*#").substr(level, 1);
}

int divided_up(int count, int parts) { return (count + parts - 1) / parts; }

}  // namespace

void CpuBars::add(const std::vector<Row>& cpus) {
  std::map<int, Meter> present;
  for (const Row& cpu : cpus) {
    Meter& meter = present[cpu.key.cpu] = std::move(meters_[cpu.key.cpu]);
    meter.percents.push_back(cpu.usage.cpu_percent());
    if (meter.percents.size() > longest_history) meter.percents.pop_front();
    meter.mhz = cpu.usage.freq_mhz();
    meter.is_estimate = cpu.usage.freq_is_estimate();
  }
  meters_ = std::move(present);
}

void CpuBars::draw_meter(Terminal& terminal, int line, int column, int width, int cpu,
                         const Meter& meter) {
  const Figure percent = meter.percents.back();
  const std::string figures = fmt::format(
      "]{:>4}% {:>5}{} ", percent ? fmt::format("{:.0f}", *percent) : "-",
      meter.mhz ? fmt::format("{}{:.0f}", meter.is_estimate ? "~" : "", *meter.mhz) : "-",
      width > 36 ? " MHz" : "");
  const int room = width - 5 - static_cast<int>(figures.size());
  const int history = std::min(room / 2, longest_history);
  const int bar = std::max(room - history, 1);
  const int filled = std::lround(percent.value_or(0) / 100 * bar);
  column = terminal.put(line, column, fmt::format("{:>3} [", cpu));
  terminal.put(line, column, std::string(filled, '|'), look_of(percent));
  column = terminal.put(line, column + bar, figures);
  for (int age = std::min<int>(history, meter.percents.size()); age > 0; age--) {
    const Figure past = meter.percents[meter.percents.size() - age];
    terminal.put(line, column + history - age, level_of(past, terminal.has_unicode()),
                 look_of(past));
  }
}

// One character for each CPU, or for the busiest of several.
int CpuBars::draw_overview(Terminal& terminal, int first_line, int most_lines) const {
  constexpr int margin = 5;
  const int per_line = std::max((terminal.width() - margin) / 16 * 16, 1);
  const int per_cell = divided_up(meters_.size(), per_line * most_lines);
  Figure busiest;
  int index = 0;
  for (const auto& [cpu, meter] : meters_) {
    const int cell = index / per_cell;
    const int line = first_line + cell / per_line;
    if (index % (per_cell * per_line) == 0)
      terminal.put(line, 0, fmt::format("{:>4}", cpu), Look::Dim);
    busiest =
        index++ % per_cell == 0 ? meter.percents.back() : std::max(busiest, meter.percents.back());
    terminal.put(line, margin + cell % per_line, level_of(busiest, terminal.has_unicode()),
                 look_of(busiest));
  }
  return divided_up(meters_.size(), per_cell * per_line);
}

int CpuBars::draw(Terminal& terminal, int first_line, int most_lines) const {
  if (meters_.empty() || most_lines < 1) return 0;
  const int columns = divided_up(meters_.size(), most_lines);
  const int width = terminal.width() / columns;
  if (width < narrowest_meter) return draw_overview(terminal, first_line, most_lines);
  const int lines = divided_up(meters_.size(), columns);
  for (int index = 0; const auto& [cpu, meter] : meters_) {
    draw_meter(terminal, first_line + index % lines, index / lines * width, width - 1, cpu, meter);
    index++;
  }
  return lines;
}

}  // namespace corebusy
