#pragma once

#include <string>

#include "base/sink.hpp"

namespace corebusy {

// Where reports go. Nothing is buffered.
class Output {
 public:
  // An empty path means `usual_fd`, and "-" means stdout. It refuses to overwrite a recording.
  Output(const std::string& path, int usual_fd);

  [[nodiscard]] bool is_terminal() const { return sink_.is_terminal(); }
  // The height of the terminal, if this is a standard stream that leads to one; else 0.
  [[nodiscard]] size_t screen_lines() const;
  void write(std::string_view text);

 private:
  Sink sink_;
  int standard_fd_;  // -1 if -o chose the place
};

// Reads the file, which can stall, so call it in a Worker.
void refuse_to_overwrite_recording(const std::string& path);

}  // namespace corebusy
