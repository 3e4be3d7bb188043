#pragma once

#include "report/numbers.hpp"
#include "report/report.hpp"

namespace corebusy {

std::string number_for_people(Style style, double value);
// For people: "-" when unknown, and "~" before an estimate.
std::string cell_for_people(const Column& column, const Row& row);
// For programs: a number in full, or true or false.
std::string number_for_programs(Style style, double value);

}  // namespace corebusy
