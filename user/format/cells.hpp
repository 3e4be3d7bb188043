#pragma once

#include "report/report.hpp"

namespace corebusy {

// "1,234,567.89", whatever the locale.
std::string grouped(double value, int decimals = 0);
// "2027-01-01T12:00:01.000Z".
std::string utc_text(uint64_t unix_time_ns, int decimals = 3);

// For people: "-" when unknown, and "~" before an estimate.
std::string cell_for_people(const Column& column, const Row& row);
// For programs: a number in full, or true or false.
std::string number_for_programs(Style style, double value);

}  // namespace corebusy
