#include "format/stacks.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_map>
#include <utility>

namespace corebusy {
namespace {

std::string frame_name(const Frame& frame) {
  return symbol_label(frame) + (frame.kernel ? "_[k]" : frame.inlined ? "_[i]" : "");
}

CodeKind kind_of(const Frame& frame) {
  if (frame.kernel) return CodeKind::Kernel;
  if (frame.generated) return CodeKind::Generated;
  if (frame.inlined) return CodeKind::Inlined;
  return frame.dso == frame.symbol && frame.dso.starts_with('[') ? CodeKind::None : CodeKind::User;
}

std::vector<std::string> root_of(const ViewOptions& options, const Row& row) {
  if (!row.label.empty()) return {row.label};
  std::vector<std::string> root;
  if (options.has(Key::Cpu)) root.push_back(fmt::format("CPU {}", row.key.cpu));
  if (options.has(Key::Cgroup)) root.push_back(row.key.cgroup);
  if (row.key.pid >= 0) {
    root.push_back(fmt::format("{}-{}", row.comm, row.key.pid));
    if (row.key.tid >= 0) root.back() += fmt::format("/{}", row.key.tid);
  } else if (options.has(Key::Comm) || options.has(Key::Pid) || options.has(Key::Thread)) {
    root.push_back(row.comm);
  }
  return root;
}

}  // namespace

std::vector<uint32_t> heaviest_stacks(const Report& report, const Row& row) {
  std::vector<uint32_t> stacks = row.stacks;
  const auto rank = [&](uint32_t stack) {
    return std::pair(-weight_of(report.stacks->sums(stack), report.run), stack);
  };
  std::ranges::sort(stacks, {}, rank);
  return stacks;
}

std::vector<std::string> frame_names(const Report& report, uint32_t stack) {
  std::vector<std::string> names;
  for (PackedFrames frames = report.stacks->frames(stack); !frames.empty();)
    names.push_back(frame_name(report.frames[frames.pop_front()]));
  if (names.empty()) names.emplace_back(overflow_label);
  return names;
}

// The names of one line, from its root on, without unpacking more than is asked for.
class RootedStacks::Walk {
 public:
  Walk(const RootedStacks& stacks, Line line) : stacks_(stacks), root_(stacks.roots_[line.row]) {
    if (line.stack == whole_row) return;
    frames_ = stacks.report_.stacks->frames(line.stack);
    ends_in_overflow_ = frames_.empty();
  }

  [[nodiscard]] bool is_done() const {
    return root_.empty() && frames_.empty() && !ends_in_overflow_;
  }

  uint32_t next() {
    if (!root_.empty()) return std::exchange(root_, root_.subspan(1)).front();
    if (std::exchange(ends_in_overflow_, false)) return stacks_.overflow_name_;
    return stacks_.frame_names_[frames_.pop_front()];
  }

 private:
  const RootedStacks& stacks_;
  std::span<const uint32_t> root_;
  PackedFrames frames_;
  bool ends_in_overflow_ = false;
};

RootedStacks::RootedStacks(const Report& report, Spelling spell, char joiner) : report_(report) {
  std::unordered_map<std::string, uint32_t> indexes;
  const auto index_of = [&](std::string_view name, CodeKind kind = CodeKind::None) {
    const auto [entry, is_new] = indexes.try_emplace(spell(name), names_.size());
    if (is_new) names_.push_back(entry->first);
    if (is_new) kinds_.push_back(kind);
    return entry->second;
  };
  overflow_name_ = index_of(overflow_label);
  for (const Frame& frame : report.frames)
    frame_names_.push_back(index_of(frame_name(frame), kind_of(frame)));
  for (uint32_t number = 0; number < report.rows.size(); number++) {
    const Row& row = report.rows[number];
    std::vector<uint32_t>& root = roots_.emplace_back();
    for (const std::string& name : root_of(report.options, row)) root.push_back(index_of(name));
    if (!row.label.empty()) {
      lines_.push_back({number, whole_row});
      continue;
    }
    for (const uint32_t stack : row.stacks) lines_.push_back({number, stack});
  }
  sort_lines(joiner);
}

// Sorts the lines as their joined text would sort, without building that text. So each name has two
// ranks: one at the end of a line, and one followed by the joiner.
void RootedStacks::sort_lines(char joiner) {
  std::vector<std::pair<std::string, uint32_t>> pieces;
  for (const std::string& name : names_) {
    pieces.emplace_back(name, pieces.size());
    pieces.emplace_back(name + joiner, pieces.size());
  }
  std::ranges::sort(pieces);
  std::vector<uint32_t> ranks(pieces.size());
  for (uint32_t rank = 0; rank < pieces.size(); rank++) ranks[pieces[rank].second] = rank;
  const auto next_rank = [&](Walk& walk) {
    const uint32_t name = walk.next();
    return ranks[2 * name + (walk.is_done() ? 0 : 1)];
  };
  std::ranges::sort(lines_, [&](Line first, Line second) {
    for (Walk a(*this, first), b(*this, second); !a.is_done();) {
      if (const auto order = next_rank(a) <=> next_rank(b); order != 0) return order < 0;
    }
    return false;
  });
}

void RootedStacks::for_each(const Visitor& visit) const {
  std::vector<uint32_t> names;
  std::vector<uint32_t> last_names;
  StackSums sums;
  for (const Line line : lines_) {
    names.clear();
    for (Walk walk(*this, line); !walk.is_done();) names.push_back(walk.next());
    if (names != last_names && !last_names.empty()) visit(last_names, std::exchange(sums, {}));
    std::swap(names, last_names);
    sums += line.stack == whole_row ? StackSums::of(report_.rows[line.row].usage)
                                    : report_.stacks->sums(line.stack);
  }
  if (!last_names.empty()) visit(last_names, sums);
}

}  // namespace corebusy
