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
  void write(std::string_view text);

 private:
  Sink sink_;
};

// It can stall, so it is for a Worker.
void refuse_to_overwrite_recording(const std::string& path);

}  // namespace corebusy
