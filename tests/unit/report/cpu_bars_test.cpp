#include "tui/cpu_bars.hpp"

#include <gmock/gmock.h>
#include <pty.h>

#include <cstdlib>

#include "base/fd.hpp"

#define NCURSES_NOMACROS
#include <ncursesw/curses.h>

namespace corebusy {
namespace {

// What an 80x24 terminal shows when only the last of so many CPUs is busy.
std::vector<std::string> bars_of(int count, int most_lines) {
  int master = -1;
  int slave = -1;
  const winsize size{.ws_row = 24, .ws_col = 80};
  EXPECT_EQ(openpty(&master, &slave, nullptr, nullptr, &size), 0);
  const std::array ends{Fd(master), Fd(slave)};
  const Fd input(dup(STDIN_FILENO));
  const Fd output(dup(STDOUT_FILENO));
  std::fflush(stdout);
  dup2(slave, STDIN_FILENO);
  dup2(slave, STDOUT_FILENO);
  setenv("TERM", "xterm", 1);
  setenv("LC_ALL", "C", 1);

  std::vector<Row> cpus;
  cpus.reserve(count);
  for (int cpu = 0; cpu < count; cpu++) {
    cpus.push_back(
        {.key = {.cpu = cpu}, .usage = {.wall_ns = 1, .busy_ns = cpu + 1 == count ? 1.0 : 0}});
  }
  CpuBars bars;
  bars.add(cpus);
  std::vector<std::string> lines;
  {
    Terminal terminal;
    lines.resize(bars.draw(terminal, 0, most_lines), std::string(80, ' '));
    for (int line = 0; std::string & text : lines) mvwinnstr(stdscr, line++, 0, text.data(), 80);
  }
  dup2(input.get(), STDIN_FILENO);
  dup2(output.get(), STDOUT_FILENO);
  return lines;
}

TEST(CpuBars, Each256CpusGetACharacter) {
  const std::string idle(63, '_');
  EXPECT_THAT(bars_of(256, 5), testing::ElementsAre(testing::StartsWith("   0 " + idle + "_ "),
                                                    testing::StartsWith("  64 " + idle + "_ "),
                                                    testing::StartsWith(" 128 " + idle + "_ "),
                                                    testing::StartsWith(" 192 " + idle + "# ")));
}

TEST(CpuBars, CpusThatShareACharacterShowTheBusiest) {
  const std::vector<std::string> lines = bars_of(1024, 4);
  ASSERT_EQ(lines.size(), 4);
  EXPECT_THAT(lines.back(), testing::StartsWith(" 768 " + std::string(63, '_') + "# "));
}

}  // namespace
}  // namespace corebusy
