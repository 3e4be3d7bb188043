#include "report/frame_table.hpp"

namespace corebusy {

std::optional<uint32_t> FrameTable::index_of(const CodeTables& tables,
                                             const CodeTables::Location& location) {
  Frame frame = tables.frame_of(location);
  if (keeps_origins_ && !frame.generated && origins_.size() < most_frames_) {
    const CodeTables::Mapping& mapping = tables.mappings[location.mapping];
    const CodeTables::Function& function = tables.functions[location.function];
    Origin origin{mapping.path, mapping.build_id, function.linkage_name, function.file,
                  location.line};
    frame.origin = origins_.try_emplace(std::move(origin), origins_.size()).first->second;
  }
  if (const auto known = indexes_.find(frame); known != indexes_.end()) return known->second;
  if (frames_.size() >= most_frames_) return std::nullopt;
  const std::string& hint = tables.mappings[location.mapping].hint;
  if (!hint.empty()) hints_[frame.dso] = hint;
  frames_.push_back(frame);
  return indexes_.emplace(std::move(frame), frames_.size() - 1).first->second;
}

void FrameTable::rename(const Renaming& renaming) {
  const auto unnamed = indexes_.extract(
      Frame{.dso = renaming.dso, .symbol = renaming.placeholder, .generated = true});
  if (!unnamed) return;
  Frame& frame = frames_[unnamed.mapped()];
  frame.symbol = renaming.symbol;
  frame.resolved = true;
  indexes_.try_emplace(frame, unnamed.mapped());
}

// Version 1 recordings have no hints, so their unnamed code keeps a row for each address.
std::vector<Frame> FrameTable::shown_frames() const {
  std::vector<Frame> shown = frames_;
  for (Frame& frame : shown) {
    if (!hint_for(frame).empty()) frame.symbol = "0x...";
  }
  return shown;
}

std::vector<Origin> FrameTable::origins() const {
  std::vector<Origin> in_order(origins_.size());
  for (const auto& [origin, index] : origins_) in_order[index] = origin;
  return in_order;
}

std::string_view FrameTable::hint_for(const Frame& frame) const {
  if (frame.resolved || !frame.generated) return {};
  const auto found = hints_.find(frame.dso);
  return found != hints_.end() ? found->second : std::string_view();
}

// Only generated code is ever renamed, so no other frame can have an equal.
std::vector<uint32_t> first_indexes(std::span<const Frame> frames) {
  std::map<Frame, uint32_t> generated;
  std::vector<uint32_t> firsts(frames.size());
  bool has_equals = false;
  for (uint32_t index = 0; index < frames.size(); index++) {
    const Frame& frame = frames[index];
    firsts[index] = frame.generated ? generated.try_emplace(frame, index).first->second : index;
    has_equals |= firsts[index] != index;
  }
  if (!has_equals) firsts.clear();
  return firsts;
}

}  // namespace corebusy
