#include "cli/messages.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <cstdio>
#include <deque>
#include <optional>
#include <utility>

#include "format/escape.hpp"

namespace corebusy {

namespace {

std::optional<std::deque<std::string>> held_lines;

}  // namespace

// There is nowhere to report a failure to write to stderr.
void say(std::string_view message) {
  constexpr size_t most_held = 20;
  const std::string line = fmt::format("corebusy: {}\n", printable(message));
  if (held_lines) {
    held_lines->push_back(line);
    if (held_lines->size() > most_held) held_lines->pop_front();
    return;
  }
  show_progress("");
  std::fputs(line.c_str(), stderr);
}

HeldMessages::HeldMessages() { held_lines.emplace(); }

HeldMessages::~HeldMessages() {
  if (!held_lines) return;
  for (const std::string& line : *held_lines) std::fputs(line.c_str(), stderr);
  held_lines.reset();
}

void show_progress(std::string_view text) {
  static size_t shown_size = 0;
  const size_t old_size = std::exchange(shown_size, text.size());
  if (old_size > 0 || !text.empty())
    std::fputs(fmt::format("\r{:{}}\r{}", "", old_size, text).c_str(), stderr);
}

bool shows_progress() { return tcgetpgrp(STDERR_FILENO) == getpgrp(); }

}  // namespace corebusy
