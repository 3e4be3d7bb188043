#pragma once

#include "cli/arguments.hpp"

namespace corebusy {

// Throws a usage Error, which says what to change, if an option would have no effect.
void refuse_unused_options(const Arguments& arguments, const Options& options);

}  // namespace corebusy
