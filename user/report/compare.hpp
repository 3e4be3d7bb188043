#pragma once

#include "report/sections.hpp"
#include "report/variation.hpp"

namespace corebusy {

// The first report, with each of the second's rows as the twin of its own. The rows are sorted.
// The noise is unknown unless both variations hold several runs.
Report compare(Report first, Report second, const Variation& first_runs = {},
               const Variation& second_runs = {});

// "cpu_time_s" for "cpu_time_s_diff", and any field of a plain report as it is.
std::string_view compared_field(std::string_view field);

// For people.
Sections comparison_sections(const Report& report);

}  // namespace corebusy
