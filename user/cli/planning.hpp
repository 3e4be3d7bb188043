#pragma once

#include "cli/options.hpp"
#include "collect/plan.hpp"

namespace corebusy {

bool measures_only_command(const Options& options);

// The sensors in --columns, --sort and --fail-if.
std::vector<std::string> sensors_named_in(const Options& options);
bool asks_for_lost_time(const Options& options);

// What must be measured to show `options.view`, and no more.
Plan plan_for(const Options& options);
// For every view at once.
Plan recording_plan(const Options& options);

}  // namespace corebusy
