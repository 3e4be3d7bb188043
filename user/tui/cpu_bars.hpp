#pragma once

#include <deque>

#include "report/report.hpp"
#include "tui/terminal.hpp"

namespace corebusy {

// Each CPU's load, clock and recent history, in as much detail as fits.
class CpuBars {
 public:
  void add(const std::vector<Row>& cpus);
  // Returns how many lines it took.
  int draw(Terminal& terminal, int first_line, int most_lines) const;

 private:
  struct Meter {
    std::deque<Figure> percents;  // the latest last
    Figure mhz;
    bool is_estimate = false;
  };

  static void draw_meter(Terminal& terminal, int line, int column, int width, int cpu,
                         const Meter& meter);
  int draw_overview(Terminal& terminal, int first_line, int most_lines) const;

  std::map<int, Meter> meters_;
};

}  // namespace corebusy
