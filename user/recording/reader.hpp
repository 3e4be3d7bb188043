#pragma once

#include <functional>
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

  // False for a pipe.
  [[nodiscard]] bool can_seek() const { return can_seek_; }
  // Moves past nearly all windows for which `is_early` holds, which must all come first. It bisects
  // the file, and so reads only a few of them. In a pipe it does nothing.
  void skip_while(const std::function<bool(const Window&)>& is_early);
  // Reads to the end, by way of skip_while().
  std::optional<Window> last();

  // After the end: false if the recorder was killed, or still runs.
  [[nodiscard]] bool is_complete() const { return is_complete_; }

 private:
  bool read(void* into, size_t size);
  void seek(uint64_t offset);
  std::optional<uint64_t> find_frame(uint64_t from, uint64_t before);
  std::optional<Window> window_at(uint64_t offset);
  std::optional<Entry> next_entry();
  static std::string unpack(std::string_view packed);

  std::istream& input_;
  std::string name_;
  bool can_seek_;
  Run run_;
  uint32_t version_ = 0;
  uint64_t offset_ = 0;
  bool is_complete_ = false;
};

}  // namespace corebusy
