#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <map>

#include "format/cells.hpp"
#include "format/escape.hpp"
#include "format/grid.hpp"
#include "format/table_sections.hpp"
#include "model/quantities.hpp"

namespace corebusy {

// A line for each power of two, from the first that has calls to the last.
std::string histogram_text(const std::string& name, const Histogram& histogram) {
  constexpr uint64_t bar_width = 40;
  std::map<int, uint64_t> by_power;
  uint64_t most = 1;
  for (size_t index = 0; index < histogram.counts().size(); index++) {
    if (histogram.counts()[index] == 0) continue;
    most = std::max(most,
                    by_power[std::bit_width(nmi_bucket_floor(index))] += histogram.counts()[index]);
  }
  if (by_power.empty()) return "";
  Grid grid("rlrrl");
  for (int power = by_power.begin()->first; power <= by_power.rbegin()->first; power++) {
    const uint64_t count = by_power[power];
    const size_t bar = std::ceil(1.0 * count / most * bar_width);
    grid.add({duration_text(uint64_t{1} << power >> 1), "to", duration_text(uint64_t{1} << power),
              grouped(count), std::string(bar, '#')});
  }
  return fmt::format("\n{}\n{}", printable(name), grid.text());
}

}  // namespace corebusy
