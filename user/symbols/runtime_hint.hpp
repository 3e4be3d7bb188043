#pragma once

#include <string_view>

#include "symbols/address_space.hpp"

namespace corebusy {

// How to make the runtime that is loaded in `space` name its generated code.
std::string_view runtime_hint(const AddressSpace& space);

}  // namespace corebusy
