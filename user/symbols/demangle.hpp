#pragma once

#include <string>

namespace corebusy {

// A Rust function's name without its hash, or a C++ function's without its return type and
// parameters. Other names, and those too costly to expand, come back as they are.
std::string demangle(const std::string& symbol);

// A C++ function's name with its parameters. Empty if there is no such form.
std::string signature_of(const std::string& symbol);

}  // namespace corebusy
