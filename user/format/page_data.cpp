#include "format/page_data.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "format/escape.hpp"

namespace corebusy {
namespace {

using Step = Timeline::Step;

constexpr size_t most_cpus_as_lines = 8;
constexpr std::array<std::string_view, Timeline::Quantities> quantity_names{
    "freq", "busy", "nmiRate", "nmiShare", "lost"};
constexpr std::array<std::string_view, Timeline::Details> detail_names{"processes", "causes",
                                                                       "stacks"};

std::string script_string(std::string_view bytes) {
  constexpr size_t longest = 400;
  const std::string text = printable(bytes);
  std::string shown(cut_to_width(text, longest));
  if (shown.size() < text.size()) shown += "...";
  return replaced(nlohmann::json(shown).dump(), "<", "\\u003c");
}

std::string script_number(Figure value, int digits = 9) {
  return value && std::isfinite(*value) ? fmt::format("{:.{}g}", *value, digits) : "null";
}

std::string script_list(const auto& items, const auto& text_of) {
  std::string list = "[";
  for (const auto& item : items) list.append(list.size() > 1 ? "," : "").append(text_of(item));
  return list + "]";
}

// One lane's figure in each step. A heat map shows only the worse of the two extremes.
std::string lane_json(const Timeline& timeline, size_t lane, size_t quantity, bool in_heat_map) {
  const auto list = [&](const auto& figure_of) {
    return script_list(timeline.steps(), [&](const Step& step) {
      const auto track = lane < step.lanes.size() ? step.lanes[lane][quantity] : Timeline::Track{};
      const Figure mean = track.mean();
      return script_number(mean ? Figure(figure_of(track, *mean)) : mean, in_heat_map ? 4 : 7);
    });
  };
  std::string json = "{\"mean\":" + list([](const auto&, double mean) { return mean; });
  const bool low_is_worse = quantity == Timeline::Freq;
  if (timeline.is_thinned() && (!in_heat_map || low_is_worse)) {
    json += ",\"low\":" +
            list([](const auto& track, double mean) { return std::min<double>(track.low, mean); });
  }
  if (timeline.is_thinned() && (!in_heat_map || !low_is_worse)) {
    json += ",\"high\":" +
            list([](const auto& track, double mean) { return std::max<double>(track.high, mean); });
  }
  if (lane == Timeline::total_lane)
    json += ",\"base\":" + list([](const auto& track, double) { return track.base; });
  return json + "}";
}

std::string quantity_json(const Timeline& timeline, size_t quantity, bool has_heat_map) {
  const bool is_known = std::ranges::any_of(timeline.steps(), [&](const Step& step) {
    return step.lanes[Timeline::total_lane][quantity].mean().has_value();
  });
  if (!is_known) return "null";
  return fmt::format(R"({{"total":{},"cpus":{}}})",
                     lane_json(timeline, Timeline::total_lane, quantity, false),
                     script_list(timeline.lanes(), [&](const auto& lane) {
                       return lane_json(timeline, lane.second, quantity, has_heat_map);
                     }));
}

// Numbers the labels, so that each is written once.
class LabelNumbers {
 public:
  size_t of(const SharedLabel& label) {
    const auto [entry, is_new] = numbers_.try_emplace(label ? *label : Label{}, numbers_.size());
    if (is_new) in_order_.push_back(&entry->first);
    return entry->second;
  }

  [[nodiscard]] std::string json() const {
    return script_list(in_order_, [](const Label* label) {
      return fmt::format("[{},{},{},{},{}]", script_string(label->name),
                         script_string(label->detail), label->pid, label->kernel, label->inlined);
    });
  }

 private:
  std::map<Label, size_t> numbers_;
  std::vector<const Label*> in_order_;
};

// A flat list, which page/trees.js reads.
std::string tree_json(const LabelTree& tree, size_t detail, LabelNumbers& labels) {
  return script_list(tree.nodes(), [&](const LabelTree::Node& node) {
    const LabelTree::Sums& sums = node.sums;
    std::string json = fmt::format(
        "{},{},{:.0f},{:.0f},{:.6g},{:.6g}", node.parent, labels.of(node.label), sums.weight,
        sums.thinned, sums.clocked_ns / 1e6, ratio(sums.cycles, sums.clocked_ns, 1000).value_or(0));
    if (detail == Timeline::Processes)
      json += fmt::format(",{:.0f},{:.0f}", sums.cpu_ns, sums.lost_ns);
    if (detail == Timeline::Causes) json += fmt::format(",{:.0f}", sums.estimated);
    return json;
  });
}

}  // namespace

std::string page_data(const Run& run, const Timeline& timeline) {
  const std::vector<Step>& steps = timeline.steps();
  const uint64_t origin_ns = steps.empty() ? 0 : steps.front().start_ns;
  const bool has_heat_map = timeline.lanes().size() > most_cpus_as_lines;
  std::string json;
  const auto add = [&](std::string_view name, const auto& value) {
    json += fmt::format("{}\"{}\":{}", json.empty() ? "{" : ",\n", name, value);
  };
  const auto add_by_step = [&](std::string_view name, const auto& ns_of) {
    add(name,
        script_list(steps, [&](const Step& step) { return script_number(ns_of(step) / 1e9, 12); }));
  };
  add("originMs", origin_ns / 1'000'000);
  add_by_step("starts", [&](const Step& step) { return step.start_ns - origin_ns; });
  add_by_step("ends", [&](const Step& step) { return step.end_ns - origin_ns; });
  add_by_step("measured", [](const Step& step) { return step.measured_ns; });
  add_by_step("wanted", [](const Step& step) { return step.wanted_ns; });
  add("cpus",
      script_list(timeline.lanes(), [](const auto& lane) { return std::to_string(lane.first); }));
  add("hasHeatMap", has_heat_map);
  add("isThinned", timeline.is_thinned());
  add("showsMachine", run.subject.empty());
  add("freqIsEstimate", timeline.freq_is_estimate());
  add("hasTasks", run.has_tasks);
  add("hasSamples", !run.sample_event.empty());
  add("hasStacks", run.has_stacks);
  add("sampleOn", script_string(run.sample_on));
  std::vector<std::string_view> unknown_causes;
  for (const Cause cause : all_causes) {
    if (!timeline.was_measured(cause)) unknown_causes.push_back(cause_names[cause]);
  }
  add("unknownCauses", script_list(unknown_causes, script_string));
  for (size_t quantity = 0; quantity < Timeline::Quantities; quantity++)
    add(quantity_names[quantity], quantity_json(timeline, quantity, has_heat_map));
  LabelNumbers labels;
  for (size_t detail = 0; detail < Timeline::Details; detail++) {
    add(detail_names[detail], script_list(steps, [&](const Step& step) {
          return tree_json(step.details[detail], detail, labels);
        }));
  }
  add("labels", labels.json());
  return json + "}";
}

}  // namespace corebusy
