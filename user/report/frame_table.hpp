#pragma once

#include <map>
#include <optional>

#include "model/profile.hpp"

namespace corebusy {

// The frames of a profile, across its windows. A frame keeps its index when it is named late.
class FrameTable {
 public:
  explicit FrameTable(size_t most_frames) : most_frames_(most_frames) {}

  // Nothing if the frame is new and there is no room.
  std::optional<uint32_t> index_of(Frame frame);
  void rename(const Renaming& renaming);

  // After renaming, two indexes can hold one frame.
  [[nodiscard]] bool has_repeats() const { return has_repeats_; }
  // For each index, the one that stands for all which hold its frame.
  [[nodiscard]] std::vector<uint32_t> first_indexes() const;
  // By index. Overloads of one name get symbols that tell them apart.
  [[nodiscard]] std::vector<Frame> shown_frames() const;

 private:
  size_t most_frames_;
  std::vector<Frame> frames_;
  std::map<Frame, uint32_t> indexes_;
  bool has_repeats_ = false;
};

}  // namespace corebusy
