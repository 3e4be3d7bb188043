#include "model/sources.hpp"

#include <array>

namespace corebusy {

std::string source_names(unsigned sources) {
  constexpr std::array names{"cycles",     "aperf", "cycles-time", "probe",
                             "ref-cycles", "mperf", "sched"};
  std::string text;
  for (size_t bit = 0; bit < names.size(); bit++) {
    if ((sources >> bit & 1) != 0) text.append(text.empty() ? "" : "+").append(names[bit]);
  }
  return text;
}

}  // namespace corebusy
