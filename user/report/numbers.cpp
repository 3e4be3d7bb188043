#include "report/numbers.hpp"

#include <fmt/compile.h>

#include <ctime>

#include "base/clock.hpp"
#include "base/text.hpp"

namespace corebusy {

std::string grouped(double value, int decimals) {
  std::string text = fixed(value, decimals);
  for (size_t at = std::min(text.find('.'), text.size()); at > (value < 0 ? 4U : 3U); at -= 3)
    text.insert(at - 3, ",");
  return text;
}

std::string utc_text(uint64_t unix_time_ns, int decimals) {
  const time_t seconds = unix_time_ns / second_ns;
  tm parts{};
  gmtime_r(&seconds, &parts);
  std::string text =
      fmt::format(FMT_COMPILE("{:04}-{:02}-{:02}T{:02}:{:02}:{:02}.{:09}"), parts.tm_year + 1900,
                  parts.tm_mon + 1, parts.tm_mday, parts.tm_hour, parts.tm_min, parts.tm_sec,
                  unix_time_ns % second_ns);
  text.resize(text.size() - 9 + decimals);
  return text += 'Z';
}

}  // namespace corebusy
