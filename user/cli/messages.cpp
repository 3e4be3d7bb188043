#include "cli/messages.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <deque>
#include <optional>
#include <utility>

#include "base/io.hpp"
#include "base/sink.hpp"
#include "format/escape.hpp"

namespace corebusy {

namespace {

std::optional<std::deque<std::string>> held_lines;
uint64_t lines_not_held = 0;
QueuedMessages* queued_messages = nullptr;
bool as_comments = false;

std::string line_of(std::string_view message) {
  return fmt::format("{}corebusy: {}\n", as_comments ? "# " : "", printable(message));
}

}  // namespace

void say(std::string_view message) {
  constexpr size_t most_held = 20;
  if (queued_messages != nullptr) return queued_messages->add(line_of(message));
  if (held_lines) {
    held_lines->push_back(line_of(message));
    if (held_lines->size() <= most_held) return;
    held_lines->pop_front();
    lines_not_held++;
    return;
  }
  show_progress("");
  write_to_stderr(line_of(message));
}

void write_messages_as_comments() { as_comments = true; }

bool messages_are_comments() { return as_comments; }

HeldMessages::HeldMessages() { held_lines.emplace(); }

HeldMessages::~HeldMessages() {
  if (!held_lines) return;
  if (lines_not_held > 0)
    write_to_stderr(line_of(fmt::format("{} earlier messages are left out", lines_not_held)));
  for (const std::string& line : *held_lines) write_to_stderr(line);
  held_lines.reset();
}

QueuedMessages::QueuedMessages() { queued_messages = this; }

QueuedMessages::~QueuedMessages() {
  queued_messages = nullptr;
  tell_of_drops();
  worker_.wait();
}

void QueuedMessages::add(std::string line) {
  constexpr size_t most_queued = 256;
  // After a drop the queue first drains by half, so that a slow reader gets runs of whole messages.
  if (worker_.backlog() >= (dropped_ > dropped_and_told_ ? most_queued / 2 : most_queued)) {
    dropped_++;
    return;
  }
  tell_of_drops();
  post(std::move(line));
}

void QueuedMessages::tell_of_drops() {
  if (const uint64_t count = dropped_ - std::exchange(dropped_and_told_, dropped_); count > 0)
    post(line_of(fmt::format("{} messages were dropped here, as stderr was stalled", count)));
}

void QueuedMessages::post(std::string line) {
  worker_.post([line = std::move(line)] {
    try {
      write_all(STDERR_FILENO, line, "standard error");
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): there is nowhere to say it
    }
  });
}

void show_progress(std::string_view text) {
  static size_t shown_size = 0;
  const size_t old_size = std::exchange(shown_size, text.size());
  if (old_size > 0 || !text.empty())
    write_to_stderr(fmt::format("\r{:{}}\r{}", "", old_size, text));
}

bool shows_progress() {
  return Sink(STDERR_FILENO, "").is_terminal() && tcgetpgrp(STDERR_FILENO) == getpgrp();
}

}  // namespace corebusy
