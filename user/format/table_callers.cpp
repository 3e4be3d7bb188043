#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "format/escape.hpp"
#include "format/table_sections.hpp"

namespace corebusy {
namespace {

constexpr uint32_t further_frames = UINT32_MAX;

// A stack's innermost frames. Inlined ones would crowd out the real callers.
std::vector<uint32_t> nearest_callers(const Report& report, uint32_t stack, size_t most) {
  std::vector<uint32_t> chain;
  for (PackedFrames frames = report.stacks->frames(stack); !frames.empty();) {
    const uint32_t frame = frames.pop_front();
    if (!report.frames[frame].inlined) chain.push_back(frame);
  }
  std::ranges::reverse(chain);
  if (chain.size() <= most) return chain;
  chain.resize(most);
  chain.push_back(further_frames);
  return chain;
}

std::string chain_text(const Report& report, const std::vector<uint32_t>& chain) {
  std::vector<std::string> names;
  names.reserve(chain.size());
  for (const uint32_t frame : chain)
    names.push_back(frame == further_frames ? "..."
                                            : brief_symbol(symbol_label(report.frames[frame])));
  if (chain.empty()) names.emplace_back(overflow_label);
  return printable(fmt::format("{}", fmt::join(names, " < ")));
}

}  // namespace

// Only the heaviest few, as the other formats have them all. Stacks that read alike are one line.
std::string callers_text(const Report& report, const Row& row) {
  constexpr size_t most_chains = 3;
  constexpr size_t most_frames = 6;
  constexpr double least_percent = 0.5;
  if (overhead_percent(row.usage, row.context) < least_percent) return "";
  std::map<std::vector<uint32_t>, double> percents;
  for (const uint32_t stack : row.stacks) {
    percents[nearest_callers(report, stack, most_frames)] +=
        overhead_percent(report.stacks->sums(stack), row.context).value_or(0);
  }
  std::string text;
  for (size_t line = 0; line < most_chains && !percents.empty(); line++) {
    const auto heaviest =
        std::ranges::max_element(percents, {}, [](const auto& entry) { return entry.second; });
    if (heaviest->second < least_percent) break;
    text += fmt::format("{:>14.2f}%  {}\n", heaviest->second, chain_text(report, heaviest->first));
    percents.erase(heaviest);
  }
  return text;
}

}  // namespace corebusy
