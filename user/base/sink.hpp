#pragma once

#include <string>
#include <string_view>

#include "base/fd.hpp"

namespace corebusy {

// The one way out for reports, recordings and messages. A write waits for as long as the reader or
// the file system needs, but after an ending signal only while it makes progress.
class Sink {
 public:
  // `name` is for messages. The first form borrows its descriptor, and is for standard streams. A
  // standard stream that leads to a local disk is written to directly, as a Worker costs 0.3 ms to
  // start.
  Sink(int fd, std::string name);
  Sink(Fd file, std::string name);
  Sink(Sink&&) = default;
  Sink& operator=(Sink&&) = delete;
  ~Sink();

  [[nodiscard]] bool is_terminal() const;
  // Nothing is buffered. Throws an Error that names the sink; after a stall_error(), every later
  // write throws too.
  void write(std::string_view bytes);

 private:
  void write_aside(std::string_view bytes) const;
  void write_directly(std::string_view bytes) const;

  Fd owned_;
  int fd_;
  std::string name_;
  bool is_file_ = false;
  bool is_on_local_disk_ = false;
  bool is_stalled_ = false;
};

// Failures are passed over, as there is nowhere to report them.
void write_to_stderr(std::string_view text) noexcept;

// A copy of the descriptor that a path such as /dev/stdout leads to; else none. Opening such a path
// would start at the file's first byte, even after `>>`. This call can stall, so make it in a
// Worker.
Fd descriptor_behind(std::string path);

}  // namespace corebusy
