#pragma once

#include <cstdint>
#include <string>

namespace corebusy {

// "1,234,567.89", whatever the locale.
std::string grouped(double value, int decimals = 0);
// "2027-01-01T12:00:01.000Z".
std::string utc_text(uint64_t unix_time_ns, int decimals = 3);

}  // namespace corebusy
