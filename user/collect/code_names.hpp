#pragma once

#include <map>
#include <unordered_map>

#include "model/window.hpp"
#include "probes/probes.hpp"
#include "symbols/symbolizer.hpp"

namespace corebusy {

inline bool is_kernel_address(uint64_t address) { return address >> 63 != 0; }

// Turns addresses into the frames of one window at a time.
class CodeNames {
 public:
  CodeNames(const Probes& probes, Symbolizer& symbolizer, bool kernel_is_hidden)
      : probes_(probes), symbolizer_(symbolizer), kernel_is_hidden_(kernel_is_hidden) {}

  uint32_t frame_at(uint32_t pid, uint64_t address, uint64_t time_ns);
  uint32_t labelled(std::string_view label);
  [[nodiscard]] bool hides(uint64_t address) const {
    return kernel_is_hidden_ && is_kernel_address(address);
  }
  // The frames that the indexes so far refer to.
  std::vector<Frame> take_frames();

 private:
  uint32_t index_of(Frame frame);
  Frame kernel_frame(uint64_t address);

  const Probes& probes_;
  Symbolizer& symbolizer_;
  bool kernel_is_hidden_;
  std::map<Frame, uint32_t> indexes_;
  std::unordered_map<uint64_t, uint32_t> kernel_indexes_;  // not kept, as modules come and go
};

}  // namespace corebusy
