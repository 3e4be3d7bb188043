#pragma once

#include "format/grid.hpp"
#include "report/sections.hpp"

namespace corebusy {

// The parts of a table around its rows. Each is whole lines, or empty.
std::string event_section(const Report& report);
std::string command_section(const Report& report);
std::string histogram_text(const std::string& name, const Histogram& histogram);
std::string callers_text(const Report& report, const Row& row);

// The entries that are large enough to tell of.
Grid grid_of(const Ledger& ledger);

}  // namespace corebusy
