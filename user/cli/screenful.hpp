#pragma once

#include "report/report.hpp"

namespace corebusy {

// Cuts a ranked table to the rows that fit a terminal of so many lines (0 for no terminal), so that
// the heaviest do not scroll away. Returns a sentence that says so, or nothing if it left the
// report as it was.
std::string cut_to_screenful(Report& report, size_t lines);

}  // namespace corebusy
