// The events whose value is more than their counter's sum.
#pragma once

#include "report/row.hpp"

namespace corebusy {

// Null for an event that is a plain count.
const EventUnit* unit_of(const Run& run, std::string_view event);
// Takes a count or a rate of the event to its unit.
Figure in_unit(Figure counted, const EventUnit* unit);
// `name` must pass is_run_time(). Only the total has the user and system time of a command.
Figure run_time_ns(std::string_view name, const Row& row);

}  // namespace corebusy
