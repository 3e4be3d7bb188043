#pragma once

#include "report/report.hpp"

namespace corebusy {

// The last step for summed rows: the mean of repeated runs, and the reasons for unknown figures.
void finish_report(Report& report);

// Adds a note, unless its subject has one.
void explain_unknown(Report& report, std::string_view subject, std::string reason);
// For views that show Freq and events.
void explain_counters(Report& report);

}  // namespace corebusy
