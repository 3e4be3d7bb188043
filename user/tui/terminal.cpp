#include "tui/terminal.hpp"

#include <fcntl.h>
#include <langinfo.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <clocale>
#include <cstdlib>

#include "base/patience.hpp"
#include "base/sink.hpp"
#include "format/escape.hpp"

#define NCURSES_NOMACROS
#include <ncursesw/curses.h>

namespace corebusy {
namespace {

int curses_fd = -1;  // a copy of stdout that only ncurses writes to
Patience curses_patience;
std::atomic<bool> has_stalled;

// Guards calls of ncurses, which does its own writing and tries an interrupted write again. So to
// give up on a stalled terminal, this puts /dev/null in its place.
Ticker guard_against_stall() {
  curses_patience = {};
  return Ticker([] {
    if (!curses_patience.is_spent()) return;
    const Fd nowhere(open("/dev/null", O_WRONLY | O_CLOEXEC));
    dup3(nowhere.get(), curses_fd, O_CLOEXEC);
    has_stalled = true;
  });
}

}  // namespace

Terminal::Terminal() {
  if (isatty(STDIN_FILENO) == 0 || !Sink(STDOUT_FILENO, "").is_terminal()) {
    throw Error("top needs a terminal; in a script, use `corebusy stat -I 1s`");
  }
  tcgetattr(STDOUT_FILENO, &usual_modes_);
  curses_fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
  output_.reset(fdopen(curses_fd, "w"));
  if (!output_) throw system_error("cannot write to the terminal");
  const Ticker guard = guard_against_stall();
  std::setlocale(LC_CTYPE, "");
  has_unicode_ = std::string_view(nl_langinfo(CODESET)) == "UTF-8";
  // Under sudo or over ssh, the description of a newer terminal is often missing.
  for (const char* type : {static_cast<const char*>(nullptr), "xterm", "vt100"}) {
    if (screen_ == nullptr) screen_ = newterm(type, output_.get(), stdin);
  }
  if (screen_ == nullptr)
    throw Error("no description of this terminal; set TERM=xterm, or install ncurses-base");
  if (tigetstr("cup") == nullptr) {
    endwin();
    throw Error(
        "this terminal cannot move its cursor; set TERM=xterm, or use `corebusy stat -I 1s`");
  }
  cbreak();
  noecho();
  curs_set(0);
  keypad(stdscr, true);
  nodelay(stdscr, true);
  set_escdelay(25);
  const char* no_color = std::getenv("NO_COLOR");
  has_colour_ = (no_color == nullptr || *no_color == '\0') && has_colors();
  if (!has_colour_) return;
  start_color();
  use_default_colors();
  init_pair(static_cast<short>(Look::Good), COLOR_GREEN, -1);
  init_pair(static_cast<short>(Look::Warm), COLOR_YELLOW, -1);
  init_pair(static_cast<short>(Look::Hot), COLOR_RED, -1);
}

Terminal::~Terminal() {
  {
    const Ticker guard = guard_against_stall();
    endwin();
  }
  if (has_stalled) restore_after_stall();
  delscreen(screen_);
}

// Setting the terminal's modes works even while it is stalled. Dropping the unsent drawing may make
// room for the codes that bring back the usual screen, which the terminal then finds when it wakes.
void Terminal::restore_after_stall() const {
  tcsetattr(STDOUT_FILENO, TCSANOW, &usual_modes_);
  tcflush(STDOUT_FILENO, TCOFLUSH);
  std::string codes;
  for (const char* name : {"sgr0", "cnorm", "rmkx", "rmcup"}) {
    const char* code = tigetstr(name);
    const std::string_view text = code == nullptr ? "" : code;
    codes += text.substr(0, text.find("$<"));  // without its padding
  }
  try {
    Sink(STDOUT_FILENO, "the terminal").write(codes);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): nothing more can be done
  }
}

int Terminal::width() const { return getmaxx(stdscr); }
int Terminal::height() const { return getmaxy(stdscr); }

std::optional<int> Terminal::read_key() {
  static constexpr auto special = std::to_array<std::pair<int, int>>({{KEY_BACKSPACE, KeyBackspace},
                                                                      {127, KeyBackspace},
                                                                      {'\b', KeyBackspace},
                                                                      {KEY_BTAB, KeyBackTab},
                                                                      {KEY_UP, KeyUp},
                                                                      {KEY_DOWN, KeyDown},
                                                                      {KEY_LEFT, KeyLeft},
                                                                      {KEY_RIGHT, KeyRight},
                                                                      {KEY_PPAGE, KeyPageUp},
                                                                      {KEY_NPAGE, KeyPageDown},
                                                                      {KEY_HOME, KeyHome},
                                                                      {KEY_END, KeyEnd},
                                                                      {KEY_ENTER, KeyEnter},
                                                                      {KEY_F(1), '?'}});
  const Ticker guard = guard_against_stall();
  const int key = wgetch(stdscr);
  if (key == ERR) return std::nullopt;
  for (const auto& [code, keystroke] : special) {
    if (key == code) return keystroke;
  }
  return key < KeyBackspace ? key : KeyOther;
}

void Terminal::follow_resize() {
  const Ticker guard = guard_against_stall();
  winsize size{};
  if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0) resizeterm(size.ws_row, size.ws_col);
}

void Terminal::clear() { werase(stdscr); }

int Terminal::put(int line, int column, std::string_view text, Look look) {
  if (line >= height() || column >= width()) return column;
  std::string ascii;
  if (!has_unicode_) {
    for (const char byte : text) {
      if ((byte & 0xc0) != 0x80) ascii += (byte & 0x80) != 0 ? '?' : byte;
    }
    text = ascii;
  }
  text = cut_to_width(text, width() - column);
  constexpr std::array<attr_t, 4> attributes{A_NORMAL, A_BOLD, A_REVERSE, A_DIM};
  const auto index = static_cast<size_t>(look);
  wattrset(stdscr,
           index < attributes.size() ? attributes[index] : COLOR_PAIR(has_colour_ ? index : 0));
  mvwaddnstr(stdscr, line, column, text.data(), text.size());
  return column + display_width(text);
}

void Terminal::show() {
  const Ticker guard = guard_against_stall();
  wrefresh(stdscr);
}

}  // namespace corebusy
