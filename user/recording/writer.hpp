#pragma once

#include <string>

#include "base/sink.hpp"
#include "recording/schema.hpp"

namespace corebusy {

// Appends to a recording, which only its owner can read.
class RecordingWriter {
 public:
  // "-" is stdout. A file that is in the way is renamed, never overwritten. It gets its name back
  // if a write fails, or if the writer goes away with nothing recorded.
  RecordingWriter(const std::string& path, const Run& run);
  RecordingWriter(const RecordingWriter&) = delete;
  RecordingWriter& operator=(const RecordingWriter&) = delete;
  ~RecordingWriter();

  // Empty if no file was in the way.
  [[nodiscard]] const std::string& moved_to() const { return moved_to_; }
  [[nodiscard]] uint64_t size() const { return size_; }

  void append(const Window& window);
  void finish();

 private:
  Sink open();
  void write(std::string_view bytes);
  std::string step_back();

  std::string path_;
  std::string moved_to_;
  uint64_t size_ = 0;
  bool can_step_back_ = false;  // the file is one that we made, and its file system answers
  bool is_worth_keeping_ = false;
  Sink sink_;
};

// Reads the file, which can stall, so call it in a Worker.
bool is_recording(const std::string& path);

}  // namespace corebusy
