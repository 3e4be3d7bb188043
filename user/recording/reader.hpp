#pragma once

#include <istream>

#include "recording/schema.hpp"

namespace corebusy {

// Reads a recording one window at a time. A damaged, foreign or newer file is an Error.
class RecordingReader {
 public:
  RecordingReader(std::istream& input, std::string name);

  [[nodiscard]] const Run& run() const { return run_; }
  // Nothing at the end. A last frame that was not finished counts as never written.
  std::optional<Window> next();

  // After the end: false if the recorder was killed, or still runs.
  [[nodiscard]] bool is_complete() const { return is_complete_; }

 private:
  bool read(void* into, size_t size);
  std::optional<Entry> next_entry();
  static std::string unpack(std::string_view packed);

  std::istream& input_;
  std::string name_;
  Run run_;
  uint32_t version_ = 0;
  uint64_t offset_ = 0;
  bool is_complete_ = false;
};

}  // namespace corebusy
