#pragma once

#include <map>
#include <optional>
#include <span>
#include <unordered_map>

#include "model/profile.hpp"

namespace corebusy {

// The frames of a profile, across its windows. A frame keeps its index when it is named late.
class FrameTable {
 public:
  // With `keeps_origins`, a function has a frame for each of its lines.
  FrameTable(size_t most_frames, bool keeps_origins)
      : most_frames_(most_frames), keeps_origins_(keeps_origins) {}

  // Nothing if the frame is new and there is no room.
  std::optional<uint32_t> index_of(const CodeTables& tables, const CodeTables::Location& location);
  void rename(const Renaming& renaming);

  // By index. All of a process's generated code that has stayed unnamed is "0x...".
  [[nodiscard]] std::vector<Frame> shown_frames() const;
  [[nodiscard]] std::vector<Origin> origins() const;
  // How to get a name for generated code that has none; empty if that is not known.
  [[nodiscard]] std::string_view hint_for(const Frame& frame) const;

 private:
  struct Hash {
    size_t operator()(const Frame& frame) const {
      return 31 * std::hash<std::string>{}(frame.dso) + std::hash<std::string>{}(frame.symbol) +
             frame.origin;
    }
  };

  size_t most_frames_;
  bool keeps_origins_;
  std::map<Origin, uint32_t> origins_{{{}, 0}};
  std::vector<Frame> frames_;
  std::unordered_map<Frame, uint32_t, Hash> indexes_;
  std::map<std::string, std::string> hints_;  // by dso
};

// For each frame, the index of the first that equals it. Empty if they all differ.
std::vector<uint32_t> first_indexes(std::span<const Frame> frames);

}  // namespace corebusy
