#pragma once

#include <string>

namespace corebusy {

// A C++ function's name without its return type and parameters. Other names, and those that
// would be too costly to expand, come back as they are.
std::string demangle(const std::string& symbol);

}  // namespace corebusy
