#pragma once

#include "report/report.hpp"

namespace corebusy {

// Gives each row of a profile the share of the stacks that hold its function, among those with the
// row's other keys. Adds rows for functions that were only ever callers.
void add_inclusive_shares(Report& report);

}  // namespace corebusy
