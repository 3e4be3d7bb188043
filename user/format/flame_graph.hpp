#pragma once

#include "format/formats.hpp"
#include "format/stacks.hpp"

namespace corebusy {

// One box of a flame graph.
struct Flame {
  std::vector<std::string_view> path;  // the names from the root to its own, as XML; none for "all"
  CodeKind kind = CodeKind::None;
  StackSums sums;
};

struct FlameLook {
  std::string colour;
  std::string tooltip;  // the lines below the name, as XML
};

// All text is XML.
struct FlameStyle {
  std::string title;
  std::string explanation;
  std::string legend;  // elements for the line whose text is at y = 64
  std::function<FlameLook(const Flame&)> look_of;
};

// The boxes of a profile that are wide enough to see.
class FlameGraph {
 public:
  explicit FlameGraph(const Report& report);

  void for_each(const std::function<void(const Flame&)>& visit) const;
  // One SVG file. Returns the text that the page has not written yet.
  [[nodiscard]] std::string draw(const FlameStyle& style, const Page& page) const;

 private:
  struct Box {
    uint32_t name = 0;
    size_t depth = 0;
    double start = 0;  // the weight of all to its left
    StackSums sums;
  };

  void lay_out();
  void walk(const std::function<void(const Box&, const Flame&)>& visit) const;

  const Report& report_;
  RootedStacks stacks_;
  std::vector<Box> boxes_;  // each before those above it; "all" is the first
};

// From blue at 0, through a pale middle, to red at 1.
std::string scale_colour(double position);
// That scale as a legend, between two labels.
std::string scale_legend(std::string_view low, std::string_view high);

}  // namespace corebusy
