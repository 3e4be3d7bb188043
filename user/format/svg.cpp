// A flame graph in one file, coloured by Freq if that varies, and otherwise by the kind of code.
#include <fmt/format.h>

#include "format/cells.hpp"
#include "format/escape.hpp"
#include "format/flame_difference.hpp"
#include "format/flame_graph.hpp"
#include "model/quantities.hpp"

namespace corebusy {
namespace {

struct FreqRange {
  double slow;
  double fast;
};

// Nothing unless some code runs 5% off the mean. Code with few samples would show only noise.
std::optional<FreqRange> freq_range(const FlameGraph& graph, const Usage& all) {
  constexpr double fewest_samples = 20;
  const double mean = all.freq_mhz().value_or(0);
  double reach = 0;
  graph.for_each([&](const Flame& flame) {
    if (flame.sums.cpu_ns >= all.cpu_ns / 50 && flame.sums.samples >= fewest_samples)
      reach = std::max(reach, std::abs(flame.sums.usage().freq_mhz().value_or(mean) - mean));
  });
  if (reach <= mean / 20) return std::nullopt;
  reach = std::max(reach, mean / 10);
  return FreqRange{std::max(mean - reach, 0.0), mean + reach};
}

// `shade` tells neighbours of one kind apart.
std::string kind_colour(CodeKind kind, size_t shade) {
  constexpr std::array<std::array<size_t, 3>, 5> hue_saturation_lightness{
      {{210, 8, 80}, {22, 90, 68}, {44, 90, 68}, {115, 48, 64}, {203, 68, 68}}};
  const auto [hue, saturation, lightness] = hue_saturation_lightness[static_cast<size_t>(kind)];
  return fmt::format("hsl({},{}%,{}%)", hue + shade % 10, saturation, lightness + shade / 10 % 10);
}

std::string kind_legend() {
  constexpr auto kinds =
      std::to_array<std::pair<CodeKind, std::string_view>>({{CodeKind::User, "user"},
                                                            {CodeKind::Inlined, "inlined"},
                                                            {CodeKind::Generated, "JIT"},
                                                            {CodeKind::Kernel, "kernel"}});
  std::string legend;
  for (int x = 10; const auto& [kind, name] : kinds) {
    legend += fmt::format(
        R"(<rect x="{}" y="54" width="12" height="12" fill="{}"/><text x="{}" y="64">{}</text>)", x,
        kind_colour(kind, 55), x + 16, name);
    x += 75;
  }
  return legend;
}

std::string flame_tooltip(const Report& report, const Flame& flame) {
  const Row row{.usage = flame.sums.usage(), .context = report.total.context};
  std::vector<std::string> lines;
  for (const char* field :
       {"overhead_percent", "freq_mhz", "cpu_percent", "core_busy_percent", "samples"}) {
    const Column& column = find_column(report.all_columns, field);
    lines.push_back(fmt::format("{}: {}", column.heading, cell_for_people(column, row)));
  }
  return fmt::format("{}", fmt::join(lines, "\n"));
}

std::string render_svg(const Report& report, const Page& page) {
  if (report.is_comparison) return render_flame_difference(report, page);
  const FlameGraph graph(report);
  const Usage& total = report.total.usage;
  const std::optional<FreqRange> range = freq_range(graph, total);
  const auto mhz_text = [&](double mhz) {
    return fmt::format("{}{:.0f} MHz", total.freq_is_estimate() ? "~" : "", mhz);
  };
  const auto colour_of = [&](const Flame& flame) -> std::string {
    const std::string_view name = flame.path.empty() ? "" : flame.path.back();
    if (!range) return kind_colour(flame.kind, std::hash<std::string_view>{}(name));
    const Figure mhz = flame.sums.usage().freq_mhz();
    return mhz ? scale_colour((*mhz - range->slow) / (range->fast - range->slow)) : "lightgray";
  };
  std::string colours = range ? "Freq" : "the kind of code";
  if (const Figure mhz = total.freq_mhz(); mhz && !range) colours += ", at " + mhz_text(*mhz);
  const std::string& sample_on = report.run.sample_on;
  const std::string legend =
      range ? scale_legend(mhz_text(range->slow), mhz_text(range->fast)) : kind_legend();
  return graph.draw(
      {.title =
           "corebusy: " + xml_text(report.run.subject.empty() ? "all tasks" : report.run.subject),
       .explanation = fmt::format(
           "{} samples in {}. Width is {} and colour is {}. Click to zoom; Esc goes back. {}",
           grouped(total.samples), duration_text(report.period.duration_ns),
           sample_on.empty() ? "CPU time" : "the count of " + xml_text(sample_on), colours,
           xml_text(loss_sentence(report.period.lost))),
       .legend = fmt::format(R"({}<text x="380" y="64" fill="gray">{}</text>)", legend,
                             own_cost_sentence(report.period)),
       .look_of =
           [&](const Flame& flame) {
             return FlameLook{colour_of(flame), flame_tooltip(report, flame)};
           }},
      page);
}

}  // namespace

constinit const Format svg_format{.name = "svg",
                                  .shape = Format::Shape::Nested,
                                  .render = render_svg,
                                  .own_cost = Format::OwnCost::Always,
                                  .series = Format::Series::Impossible,
                                  .draws_stacks = true};

}  // namespace corebusy
