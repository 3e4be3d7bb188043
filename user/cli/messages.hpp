#pragma once

#include <string>
#include <string_view>

#include "base/worker.hpp"

namespace corebusy {

// One line on stderr.
void say(std::string_view message);
// After this call, each line of say() starts with "# ", for parsers of perf's counts to pass over.
void write_messages_as_comments();
bool messages_are_comments();

// While this lives, the latest messages are kept back, as they would garble a full screen.
class HeldMessages {
 public:
  HeldMessages();
  HeldMessages(const HeldMessages&) = delete;
  HeldMessages& operator=(const HeldMessages&) = delete;
  ~HeldMessages();
};

// While this lives, say() never waits for stderr. What a full queue cannot take is dropped.
class QueuedMessages {
 public:
  QueuedMessages();
  QueuedMessages(const QueuedMessages&) = delete;
  QueuedMessages& operator=(const QueuedMessages&) = delete;
  // Waits for the queue to be written.
  ~QueuedMessages();

  void add(std::string line);
  void wait_for(uint64_t limit_ns) const { worker_.wait_for(limit_ns); }
  [[nodiscard]] uint64_t dropped() const { return dropped_; }

 private:
  void post(std::string line);
  void tell_of_drops();

  Worker worker_;
  uint64_t dropped_ = 0;
  uint64_t dropped_and_told_ = 0;
};

// A line on a terminal's stderr that each call replaces. An empty one clears it.
void show_progress(std::string_view text);
bool shows_progress();

}  // namespace corebusy
