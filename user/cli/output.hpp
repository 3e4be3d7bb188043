#pragma once

#include <string>

#include "base/fd.hpp"

namespace corebusy {

// Where reports go. Nothing is buffered.
class Output {
 public:
  // An empty path means `usual_fd`, and "-" means stdout. It refuses to overwrite a recording.
  Output(const std::string& path, int usual_fd);

  void write(std::string_view text) const;

 private:
  Fd file_;
  int fd_;
  std::string name_;
  bool is_pipe_ = false;
};

// Readers see the old content or the new, never a part. All users can read it.
void replace_file(const std::string& path, std::string_view content);
void refuse_to_overwrite_recording(const std::string& path);

}  // namespace corebusy
