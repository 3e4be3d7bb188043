#include "format/flame_graph.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "format/escape.hpp"

namespace corebusy {
namespace {

constexpr int frame_height = 18;
constexpr int header_height = 78;
constexpr double narrowest_share = 0.0002;

constexpr std::string_view flame_styles = R"(
.frame, #search { cursor: pointer }
.frame rect { stroke: #fff; stroke-width: 1.5; rx: 2px }
.frame.thin rect { stroke: none }
.frame text { font: 11px monospace; fill: #1a1a1a; pointer-events: none }
.frame:hover rect { stroke: #000 }
.frame.match rect { fill: #e58af0 }
#search { fill: #1658b8 }
)";

// A click stretches a frame to the full width. A search counts a stack once, however many of its
// frames match: they come in order, so a match inside the last one starts before that one's end.
// One thin spike can be taller than the window, so the view starts at the root, below the header.
constexpr std::string_view flame_script = R"(
const frames = [...document.querySelectorAll('.frame')].map(node => ({node,
  name: node.firstChild.textContent.split('\n')[0], y: +node.getAttribute('y'),
  x: parseFloat(node.getAttribute('x')), width: parseFloat(node.getAttribute('width'))}));
const probe = frames[0].node.lastChild;
const letter = probe.getComputedTextLength() / probe.textContent.length || 6.6;
let chosen = frames[0], pattern = '';
function draw() {
  const pixels = document.documentElement.getBoundingClientRect().width;
  for (const {node, name, x, width} of frames) {
    const left = Math.max((x - chosen.x) / chosen.width, 0);
    const share = Math.max(Math.min((x + width - chosen.x) / chosen.width, 1) - left, 0);
    const room = Math.floor((share * pixels - 7) / letter), letters = [...name];
    node.setAttribute('x', 100 * left + '%');
    node.setAttribute('width', 100 * share + '%');
    node.classList.toggle('thin', share * pixels < 3);
    node.lastChild.textContent =
      letters.length <= room ? name : room < 3 ? '' : letters.slice(0, room - 1).join('') + '…';
  }
}
function search(text) {
  pattern = text;
  let matches = name => name.includes(text), share = 0, end = 0;
  try {
    const expression = new RegExp(text);
    matches = name => name.includes(text) || expression.test(name);
  } catch { /* then it is plain text */ }
  for (const frame of frames) {
    const is_match = text !== '' && frame !== frames[0] && matches(frame.name);
    frame.node.classList.toggle('match', is_match);
    if (!is_match || frame.x + frame.width / 2 < end) continue;
    share += frame.width;
    end = frame.x + frame.width;
  }
  document.getElementById('search').textContent =
    text === '' ? 'Search (/)' : `${text}: ${share.toFixed(1)}% matched (Esc clears)`;
}
const ask = () => search(prompt('Text or regular expression', pattern) ?? pattern);
for (const frame of frames) frame.node.onclick = () => { chosen = frame; draw(); };
document.getElementById('search').onclick = ask;
addEventListener('keydown', event => {
  if (event.key === '/') { event.preventDefault(); ask(); }
  if (event.key === 'Escape') { search(''); chosen = frames[0]; draw(); }
});
addEventListener('resize', draw);
addEventListener('scroll', () =>
  document.getElementById('header').setAttribute('transform', `translate(0 ${scrollY})`));
addEventListener('load', () => scrollTo(0, frames[0].y));
draw();
search(new URLSearchParams(location.search).get('s') ?? '');
)";

// Cuts a name to fit its box in a graph 1,000 pixels wide, for viewers that run no script.
std::string fitted_label(std::string_view name, double percent) {
  constexpr double letters_per_percent = 1000 / 6.7 / 100;
  const auto room = static_cast<ptrdiff_t>(percent * letters_per_percent) - 1;
  std::vector<size_t> starts;  // of each letter, which may be an entity or several bytes
  for (size_t at = 0; at < name.size() && std::ssize(starts) <= room; at++) {
    if ((name[at] & 0xc0) != 0x80) starts.push_back(at);
    if (name[at] == '&') at = name.find(';', at);
  }
  if (std::ssize(starts) <= room) return std::string(name);
  return room < 3 ? "" : fmt::format("{}…", name.substr(0, starts[room - 1]));
}

}  // namespace

FlameGraph::FlameGraph(const Report& report) : report_(report), stacks_(report, xml_text, '\0') {
  lay_out();
}

// Sorted stacks that start alike are neighbours, so each box is one run of them.
void FlameGraph::lay_out() {
  const double narrowest = weight_of(report_.total.usage, report_.run) * narrowest_share;
  boxes_.push_back({.sums = StackSums::of(report_.total.usage)});
  std::vector<Box> open;
  const auto close_down_to = [&](size_t depth) {
    for (; open.size() > depth; open.pop_back()) {
      const double weight = weight_of(open.back().sums, report_.run);
      if (weight > 0 && weight >= narrowest) boxes_.push_back(open.back());
      if (open.size() > 1) open[open.size() - 2].sums += open.back().sums;
    }
  };
  double position = 0;
  stacks_.for_each([&](std::span<const uint32_t> names, const StackSums& sums) {
    close_down_to(std::ranges::mismatch(open, names, {}, &Box::name).in1 - open.begin());
    while (open.size() < names.size())
      open.push_back({names[open.size()], open.size() + 1, position});
    open.back().sums += sums;
    position += weight_of(sums, report_.run);
  });
  close_down_to(0);
  std::ranges::sort(boxes_, {}, [](const Box& box) { return std::pair(box.start, box.depth); });
}

void FlameGraph::walk(const std::function<void(const Box&, const Flame&)>& visit) const {
  Flame flame;
  for (const Box& box : boxes_) {
    flame.path.resize(box.depth);
    if (box.depth > 0) flame.path.back() = stacks_.name(box.name);
    flame.kind = box.depth > 0 ? stacks_.kind(box.name) : CodeKind::None;
    flame.sums = box.sums;
    visit(box, flame);
  }
}

void FlameGraph::for_each(const std::function<void(const Flame&)>& visit) const {
  walk([&](const Box& /*box*/, const Flame& flame) { visit(flame); });
}

std::string FlameGraph::draw(const FlameStyle& style, const Page& page) const {
  const size_t depth = std::ranges::max_element(boxes_, {}, &Box::depth)->depth;
  const double all_weight = weight_of(report_.total.usage, report_.run);
  std::string svg = fmt::format(
      R"svg(<?xml version="1.0" encoding="UTF-8"?>
<svg xmlns="http://www.w3.org/2000/svg" width="100%" height="{}" font-family="sans-serif" font-size="12">
<style>{}</style>
<rect width="100%" height="100%" fill="white"/>
)svg",
      header_height + (depth + 1) * frame_height + 4, flame_styles);
  walk([&](const Box& box, const Flame& flame) {
    const FlameLook look = style.look_of(flame);
    const std::string_view name = flame.path.empty() ? "all" : flame.path.back();
    const double percent = ratio(weight_of(box.sums, report_.run), all_weight, 100).value_or(100);
    svg += fmt::format(
        R"(<svg class="frame" x="{:.4f}%" y="{}" width="{:.4f}%" height="{}"><title>{})"
        "\n"
        R"({}</title><rect width="100%" height="100%" fill="{}"/><text x="4" y="13">{}</text></svg>)"
        "\n",
        ratio(box.start, all_weight, 100).value_or(0),
        header_height + (depth - box.depth) * frame_height, percent, frame_height, name,
        look.tooltip, look.colour, fitted_label(name, percent));
    page.write_if_long(svg);
  });
  return svg + fmt::format(R"svg(<g id="header"><rect width="100%" height="{}" fill="white"/>
<text x="10" y="22" font-size="16">{}</text>
<text x="10" y="42">{}</text>
{}
<text id="search" x="99%" y="64" text-anchor="end">Search (/)</text></g>
<script><![CDATA[{}]]></script>
</svg>
)svg",
                           header_height - 4, style.title, style.explanation, style.legend,
                           flame_script);
}

std::string scale_colour(double position) {
  constexpr std::array<std::array<double, 3>, 3> stops{
      {{110, 165, 225}, {250, 232, 170}, {240, 110, 80}}};
  const double scaled = std::clamp(position, 0.0, 1.0) * 2;
  const size_t from = scaled < 1 ? 0 : 1;
  const auto channel = [&](size_t i) {
    return stops[from][i] + (stops[from + 1][i] - stops[from][i]) * (scaled - from);
  };
  return fmt::format("rgb({:.0f},{:.0f},{:.0f})", channel(0), channel(1), channel(2));
}

std::string scale_legend(std::string_view low, std::string_view high) {
  return fmt::format(
      R"svg(<linearGradient id="scale"><stop stop-color="{}"/><stop offset="0.5" stop-color="{}"/><stop offset="1" stop-color="{}"/></linearGradient>
<text x="10" y="64">{}</text><rect x="85" y="54" width="200" height="12" fill="url(#scale)"/><text x="292" y="64">{}</text>)svg",
      scale_colour(0), scale_colour(0.5), scale_colour(1), low, high);
}

}  // namespace corebusy
