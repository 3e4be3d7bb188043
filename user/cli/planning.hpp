#pragma once

#include "cli/options.hpp"
#include "collect/plan.hpp"

namespace corebusy {

// What must be measured to show `options.view`, and no more.
Plan plan_for(const Options& options);
// For every view at once.
Plan recording_plan(const Options& options);

}  // namespace corebusy
