#pragma once

#include "report/gatherer.hpp"

namespace corebusy {

// Adds up samples into the rows and stacks of a profile.
std::unique_ptr<Gatherer> code_gatherer(const Scope& scope);

}  // namespace corebusy
