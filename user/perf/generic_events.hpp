#pragma once

#include <optional>

#include "perf/event_spec.hpp"

namespace corebusy {

// An event that perf names the same on every machine. `name` is in lower case.
std::optional<EventSpec> generic_event(std::string_view name);

}  // namespace corebusy
