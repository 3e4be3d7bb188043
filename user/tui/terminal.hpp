#pragma once

#include <termios.h>

#include <cstdio>
#include <memory>
#include <optional>
#include <string_view>

struct screen;

namespace corebusy {

enum class Look { Plain, Bold, Reverse, Dim, Good, Warm, Hot };

enum Keystroke : int {
  KeyTab = '\t',
  KeyEnter = '\n',
  KeyEscape = 27,
  KeyBackspace = 256,
  KeyBackTab,
  KeyUp,
  KeyDown,
  KeyLeft,
  KeyRight,
  KeyPageUp,
  KeyPageDown,
  KeyHome,
  KeyEnd,
  KeyOther,
};

// The screen, through ncurses. It is restored when this goes away.
class Terminal {
 public:
  // Throws if stdin or stdout is not a terminal.
  Terminal();
  Terminal(const Terminal&) = delete;
  Terminal& operator=(const Terminal&) = delete;
  ~Terminal();

  [[nodiscard]] int width() const;
  [[nodiscard]] int height() const;
  [[nodiscard]] bool has_unicode() const { return has_unicode_; }

  // A byte or a Keystroke, if one is waiting.
  std::optional<int> read_key();
  void follow_resize();
  void clear();
  // Draws printable text up to the right edge, and returns the column after it.
  int put(int line, int column, std::string_view text, Look look = Look::Plain);
  void show();

 private:
  void restore_after_stall() const;

  std::unique_ptr<FILE, int (*)(FILE*)> output_{nullptr, fclose};
  termios usual_modes_{};
  screen* screen_ = nullptr;
  bool has_unicode_ = false;
  bool has_colour_ = false;
};

}  // namespace corebusy
