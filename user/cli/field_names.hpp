// The names of fields in --columns, --sort and --fail-if, as people type them.
#pragma once

#include "cli/options.hpp"

namespace corebusy {

// Splits at the commas that are not inside an event such as "cpu/event=60,umask=1/".
std::vector<std::string> split_field_list(std::string_view list);

// Whether an entry of --columns, such as "+pkg_watts", names a sensor.
bool names_sensor(std::string_view column);

// Gives events the names of their columns, such as context-switches for cs.
void resolve_event_aliases(Options& options);

// Whether --sort is meant as in `perf report`, where it groups. That is so if it names only keys of
// a profile, and could not be an order of the usual rows.
bool sort_means_grouping(std::string_view sort);

}  // namespace corebusy
