#pragma once

#include <string>

#include "base/fd.hpp"
#include "recording/schema.hpp"

namespace corebusy {

// Appends to a recording, which only its owner can read.
class RecordingWriter {
 public:
  // "-" is stdout. A file that is in the way is renamed, never overwritten.
  RecordingWriter(std::string path, const Run& run);

  // Empty if no file was in the way.
  [[nodiscard]] const std::string& moved_to() const { return moved_to_; }
  [[nodiscard]] uint64_t size() const { return size_; }

  void append(const Window& window);
  void finish();
  // Removes the file, and puts back the one that was in the way.
  void abandon();

 private:
  void open();
  void write(std::string_view bytes);
  void write_frame(const std::string& bytes);

  std::string path_;
  std::string moved_to_;
  Fd file_;
  uint64_t size_ = 0;
  bool was_created_ = false;
};

bool is_recording(const std::string& path);

}  // namespace corebusy
