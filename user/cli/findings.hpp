#pragma once

#include "collect/plan.hpp"
#include "format/findings.hpp"

namespace corebusy {

// What this machine can measure. `plan` carries the user's --counter and --btf.
std::vector<Finding> survey_machine(const Plan& plan);
// Runs a known load, and checks each source that works against it and against the others.
std::vector<Finding> self_test(const Plan& plan);

}  // namespace corebusy
