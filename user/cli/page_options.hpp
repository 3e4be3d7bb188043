#pragma once

#include "cli/arguments.hpp"

namespace corebusy {

[[nodiscard]] bool makes_page(const Options& options);
// Makes one report of the whole run. Throws a usage Error for what a page has no place for.
void fit_to_page(const Arguments& arguments, Options& options);

}  // namespace corebusy
