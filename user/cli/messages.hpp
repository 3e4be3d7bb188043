#pragma once

#include <string_view>

namespace corebusy {

// One line on stderr.
void say(std::string_view message);

// While this lives, the latest messages are kept back, as they would garble a full screen.
class HeldMessages {
 public:
  HeldMessages();
  HeldMessages(const HeldMessages&) = delete;
  HeldMessages& operator=(const HeldMessages&) = delete;
  ~HeldMessages();
};

// A line on a terminal's stderr that each call replaces. An empty one clears it.
void show_progress(std::string_view text);
bool shows_progress();

}  // namespace corebusy
