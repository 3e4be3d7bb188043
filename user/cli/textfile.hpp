#pragma once

#include <memory>
#include <optional>
#include <string>

#include "base/worker.hpp"

namespace corebusy {

// Rewrites the textfile. A disk that fills up or stalls must neither end a service nor hold it up.
// Readers see the old content or the new, never a part. All users can read it.
class Textfile {
 public:
  explicit Textfile(std::string path);

  // Skips this content if the last is still being written. Throws if the first write fails at once.
  void write(std::string metrics);
  // Waits until the last content has been written. True if the file is up to date.
  bool finish();

  // How many updates never reached the file.
  [[nodiscard]] uint64_t dropped() const { return dropped_; }

 private:
  void start_write(std::string metrics);
  void take_outcome();
  void become_stale(const std::string& reason);

  std::string path_;
  Worker worker_;
  std::shared_ptr<std::string> failure_;  // of the write that is under way; empty if it worked
  std::optional<std::string> skipped_;    // the newest content, if it has yet to be written
  uint64_t started_ns_ = 0;
  uint64_t dropped_ = 0;
  bool was_written_ = false;
  bool is_stale_ = false;
};

}  // namespace corebusy
