#include "report/frame_table.hpp"

#include <utility>

#include "report/row.hpp"

namespace corebusy {
namespace {

// The part of a linkage name that tells C++ overloads apart; empty in other languages.
std::string overload_of(std::string_view linkage_name) {
  // Rust's older mangling looks like that of C++, but ends in "17h", 16 digits and "E".
  const size_t hash = linkage_name.rfind("17h");
  const bool is_rust = hash != std::string_view::npos && hash + 19 < linkage_name.size() &&
                       linkage_name[hash + 19] == 'E';
  if (!linkage_name.starts_with("_Z") || is_rust) return "";
  // The compiler's pieces and clones of a function, such as NAME.cold, are still that function.
  return std::string(linkage_name.substr(0, linkage_name.find('.')));
}

}  // namespace

std::optional<uint32_t> FrameTable::index_of(Frame frame) {
  frame.linkage_name = overload_of(frame.linkage_name);
  const auto place = indexes_.lower_bound(frame);
  if (place != indexes_.end() && place->first == frame) return place->second;
  if (frames_.size() >= most_frames_) return std::nullopt;
  frames_.push_back(frame);
  return indexes_.emplace_hint(place, std::move(frame), frames_.size() - 1)->second;
}

void FrameTable::rename(const Renaming& renaming) {
  const auto unnamed =
      indexes_.extract({.dso = renaming.dso, .symbol = renaming.placeholder, .generated = true});
  if (!unnamed) return;
  Frame& frame = frames_[unnamed.mapped()];
  frame.symbol = renaming.symbol;
  frame.resolved = true;
  has_repeats_ |= !indexes_.try_emplace(frame, unnamed.mapped()).second;
}

std::vector<uint32_t> FrameTable::first_indexes() const {
  std::vector<uint32_t> firsts;
  firsts.reserve(frames_.size());
  for (const Frame& frame : frames_) firsts.push_back(indexes_.at(frame));
  return firsts;
}

std::vector<Frame> FrameTable::shown_frames() const {
  std::vector<Frame> shown = frames_;
  // Overloads are neighbours in the map, as the linkage name is compared last.
  const std::pair<const Frame, uint32_t>* last = nullptr;
  for (const auto& entry : indexes_) {
    const auto* before = std::exchange(last, &entry);
    if (before == nullptr || before->first.symbol != entry.first.symbol ||
        before->first.dso != entry.first.dso) {
      continue;
    }
    for (const auto* overload : {before, &entry}) {
      const auto& [frame, index] = *overload;
      if (!frame.linkage_name.empty())
        shown[index].symbol = overload_label(frame.symbol, frame.linkage_name);
    }
  }
  return shown;
}

}  // namespace corebusy
