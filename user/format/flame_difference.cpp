#include "format/flame_difference.hpp"

#include <fmt/format.h>

#include <cmath>
#include <map>

#include "format/escape.hpp"
#include "format/flame_graph.hpp"
#include "model/quantities.hpp"

namespace corebusy {
namespace {

// What each box of the second recording's graph weighs in the first.
class EarlierWeights {
 public:
  EarlierWeights(const Report& first, const FlameGraph& second) {
    second.for_each([&](const Flame& flame) {
      size_t node = 0;
      for (const std::string_view name : flame.path)
        node = children_.try_emplace({node, name}, children_.size() + 1).first->second;
    });
    weights_.resize(children_.size() + 1);
    const RootedStacks stacks(first, xml_text, '\0');
    stacks.for_each([&](std::span<const uint32_t> names, const StackSums& sums) {
      const double weight = weight_of(sums, first.run);
      size_t node = 0;
      weights_[node] += weight;
      for (const uint32_t name : names) {
        const auto child = children_.find({node, stacks.name(name)});
        if (child == children_.end()) {
          without_box_ += weight;
          return;
        }
        weights_[node = child->second] += weight;
      }
    });
  }

  [[nodiscard]] double of(const Flame& flame) const {
    size_t node = 0;
    for (const std::string_view name : flame.path) node = children_.at({node, name});
    return weights_[node];
  }
  // The first recording's weight in the stacks that the second graph does not show to their end.
  [[nodiscard]] double without_box() const { return without_box_; }

 private:
  std::map<std::pair<size_t, std::string_view>, size_t> children_;  // by parent and name
  std::vector<double> weights_;
  double without_box_ = 0;
};

}  // namespace

std::string render_flame_difference(const Report& comparison, const Page& page) {
  const Report& second = *comparison.second;
  const FlameGraph graph(second);
  const EarlierWeights earlier(comparison, graph);
  const bool is_time = second.run.sample_on.empty();
  const auto amount = [&](double weight) {
    return is_time ? duration_text(weight) : grouped(weight);
  };
  const auto change_of = [&](const Flame& flame) {
    return weight_of(flame.sums, second.run) - earlier.of(flame);
  };
  // Full colour needs a tenth of the whole, so that two equal profiles stay pale.
  double reach = std::max(weight_of(second.total.usage, second.run) / 10, 1.0);
  graph.for_each([&](const Flame& flame) { reach = std::max(reach, std::abs(change_of(flame))); });
  const auto look_of = [&](const Flame& flame) {
    const double before = earlier.of(flame);
    const double change = change_of(flame);
    const Figure percent = ratio(change, before, 100);
    return FlameLook{
        scale_colour(0.5 + change / reach / 2),
        fmt::format("A: {}\nB: {}\nB-A: {}{} ({})", amount(before), amount(before + change),
                    change < 0 ? "-" : "+", amount(std::abs(change)),
                    percent ? fmt::format("{:+.1f}%", *percent) : "new")};
  };
  return graph.draw(
      {.title =
           fmt::format("corebusy: from A, {}, to B, {}", xml_text(comparison.compared_files[0]),
                       xml_text(comparison.compared_files[1])),
       .explanation = fmt::format(
           "Width is {} in B, and colour is its change. {} of A is in stacks that B lacks; swap "
           "the two to see those. {}",
           is_time ? "CPU time" : "the count of " + xml_text(second.run.sample_on),
           amount(earlier.without_box()), xml_text(loss_sentence(comparison.period.lost))),
       .legend = scale_legend("-" + amount(reach), "+" + amount(reach)),
       .look_of = look_of},
      page);
}

}  // namespace corebusy
