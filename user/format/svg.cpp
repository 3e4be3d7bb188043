// A flame graph in one file, coloured by Freq.
#include <fmt/format.h>

#include <algorithm>

#include "format/cells.hpp"
#include "format/escape.hpp"
#include "format/formats.hpp"
#include "format/stacks.hpp"
#include "model/quantities.hpp"

namespace corebusy {
namespace {

constexpr int frame_height = 18;
constexpr int header_height = 78;
constexpr double narrowest_share = 0.0002;

// A click on a frame stretches it to the full width.
constexpr std::string_view zoom_script = R"(
const frames = [...document.querySelectorAll('.frame')].map(node => ({node,
  x: parseFloat(node.getAttribute('x')), width: parseFloat(node.getAttribute('width'))}));
for (const chosen of frames) chosen.node.onclick = () => {
  for (const {node, x, width} of frames) {
    const left = Math.max((x - chosen.x) / chosen.width, 0);
    const right = Math.min((x + width - chosen.x) / chosen.width, 1);
    node.setAttribute('x', 100 * left + '%');
    node.setAttribute('width', 100 * Math.max(right - left, 0) + '%');
  }
};
)";

struct Flame {
  std::string_view name;  // as XML
  size_t depth = 0;
  double start = 0;  // the weight of all to its left
  StackSums sums;
};

// Sorted stacks that start alike are neighbours, so each flame is one run of them.
std::vector<Flame> lay_out(const Report& report, const RootedStacks& stacks) {
  const double narrowest = weight_of(report.total.usage, report.run) * narrowest_share;
  std::vector<Flame> finished{{.name = "all", .sums = StackSums::of(report.total.usage)}};
  std::vector<Flame> open;
  const auto close_down_to = [&](size_t depth) {
    for (; open.size() > depth; open.pop_back()) {
      const double weight = weight_of(open.back().sums, report.run);
      if (weight > 0 && weight >= narrowest) finished.push_back(open.back());
      if (open.size() > 1) open[open.size() - 2].sums += open.back().sums;
    }
  };
  double position = 0;
  stacks.for_each([&](std::span<const uint32_t> names, const StackSums& sums) {
    const auto name_of = [&](uint32_t name) { return std::string_view(stacks.name(name)); };
    close_down_to(std::ranges::mismatch(open, names, {}, &Flame::name, name_of).in1 - open.begin());
    while (open.size() < names.size())
      open.push_back({name_of(names[open.size()]), open.size() + 1, position});
    open.back().sums += sums;
    position += weight_of(sums, report.run);
  });
  close_down_to(0);
  return finished;
}

// From blue for slow, through a pale middle, to red for fast.
std::string colour(double position) {
  constexpr std::array<std::array<double, 3>, 3> stops{
      {{110, 165, 225}, {250, 232, 170}, {240, 110, 80}}};
  const double scaled = std::clamp(position, 0.0, 1.0) * 2;
  const size_t from = scaled < 1 ? 0 : 1;
  const auto channel = [&](size_t i) {
    return stops[from][i] + (stops[from + 1][i] - stops[from][i]) * (scaled - from);
  };
  return fmt::format("rgb({:.0f},{:.0f},{:.0f})", channel(0), channel(1), channel(2));
}

// At least 10% either side of the mean, so that noise does not look like a difference.
std::pair<double, double> freq_range(const std::vector<Flame>& flames) {
  const Usage all = flames.front().sums.usage();
  const double mean = all.freq_mhz().value_or(0);
  double reach = mean / 10;
  for (const Flame& flame : flames) {
    if (flame.sums.cpu_ns >= all.cpu_ns / 200)
      reach = std::max(reach, std::abs(flame.sums.usage().freq_mhz().value_or(mean) - mean));
  }
  return {std::max(mean - reach, 0.0), mean + reach};
}

std::string tooltip(const Report& report, const Flame& flame) {
  const Row row{.usage = flame.sums.usage(), .context = report.total.context};
  std::string text(flame.name);
  for (const char* field :
       {"overhead_percent", "freq_mhz", "cpu_percent", "core_busy_percent", "samples"}) {
    const Column& column = find_column(report.all_columns, field);
    text += fmt::format("\n{}: {}", column.heading, cell_for_people(column, row));
  }
  return text;
}

std::string render_svg(const Report& report, const Page& page) {
  const RootedStacks stacks(report, xml_text, '\0');
  const std::vector<Flame> flames = lay_out(report, stacks);
  const size_t depth = std::ranges::max_element(flames, {}, &Flame::depth)->depth;
  const auto [slow, fast] = freq_range(flames);
  const Usage& total = report.total.usage;
  const double all_weight = weight_of(total, report.run);
  const std::string& sample_on = report.run.sample_on;
  std::string svg = fmt::format(
      R"(<?xml version="1.0" encoding="UTF-8"?>
<svg xmlns="http://www.w3.org/2000/svg" width="100%" height="{}" font-family="sans-serif" font-size="12">
<style>.frame {{ cursor: pointer }} .frame rect {{ stroke: white; stroke-opacity: 0.6 }} .frame:hover rect {{ stroke: black }}</style>
<linearGradient id="scale"><stop stop-color="{}"/><stop offset="0.5" stop-color="{}"/><stop offset="1" stop-color="{}"/></linearGradient>
<rect width="100%" height="100%" fill="white"/>
<text x="10" y="22" font-size="16">corebusy: {}</text>
<text x="10" y="42">{} samples in {}. Width is {} and colour is Freq. Click to zoom; click "all" to go back. {}</text>
<text x="99%" y="64" text-anchor="end">{}</text>
)",
      header_height + (depth + 1) * frame_height + 4, colour(0), colour(0.5), colour(1),
      xml_text(report.run.subject.empty() ? "all tasks" : report.run.subject),
      grouped(total.samples), duration_text(report.period.duration_ns),
      sample_on.empty() ? "CPU time" : "the count of " + xml_text(sample_on),
      xml_text(loss_sentence(report.period.lost)), own_cost_sentence(report.period));
  if (total.freq_mhz()) {
    svg += fmt::format(
        R"svg(<text x="10" y="64">{0}{1:.0f} MHz</text><rect x="85" y="54" width="200" height="12" fill="url(#scale)"/><text x="292" y="64">{0}{2:.0f} MHz</text>)svg"
        "\n",
        total.freq_is_estimate() ? "~" : "", slow, fast);
  }
  for (const Flame& flame : flames) {
    const Figure mhz = flame.sums.usage().freq_mhz();
    svg += fmt::format(
        R"(<svg class="frame" x="{:.4f}%" y="{}" width="{:.4f}%" height="{}"><title>{}</title><rect width="100%" height="100%" fill="{}"/><text x="4" y="13">{}</text></svg>)"
        "\n",
        ratio(flame.start, all_weight, 100).value_or(0),
        header_height + (depth - flame.depth) * frame_height,
        ratio(weight_of(flame.sums, report.run), all_weight, 100).value_or(100), frame_height,
        tooltip(report, flame),
        mhz ? colour(ratio(*mhz - slow, fast - slow).value_or(0.5)) : "lightgray", flame.name);
    page.write_if_long(svg);
  }
  return fmt::format("{}<script><![CDATA[{}]]></script>\n</svg>\n", svg, zoom_script);
}

}  // namespace

constinit const Format svg_format{.name = "svg",
                                  .shape = Format::Shape::Nested,
                                  .render = render_svg,
                                  .own_cost = Format::OwnCost::Always,
                                  .series = Format::Series::Impossible,
                                  .draws_stacks = true};

}  // namespace corebusy
