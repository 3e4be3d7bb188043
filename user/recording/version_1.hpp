#pragma once

#include <string_view>

#include "recording/schema.hpp"

namespace corebusy {

// Completes `entry`, which was decoded from `bytes`, with the fields that version 2 retired.
void migrate_from_version_1(std::string_view bytes, Entry& entry);

}  // namespace corebusy
