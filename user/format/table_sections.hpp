#pragma once

#include "report/report.hpp"

namespace corebusy {

// The parts of a table around its rows. Each is whole lines, or empty.
std::string event_section(const Report& report);
std::string command_section(const Report& report);
std::string nmi_sections(const Report& report);
std::string profile_sections(const Report& report);

}  // namespace corebusy
