#pragma once

#include "report/report.hpp"

namespace corebusy {

// The last step for summed rows: the mean of repeated runs, and the reasons for unknown figures.
void finish_report(Report& report);

}  // namespace corebusy
