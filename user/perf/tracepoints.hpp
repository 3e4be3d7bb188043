#pragma once

#include "perf/event_spec.hpp"

namespace corebusy {

// `name` is in lower case, like "sched:sched_switch". Nothing if it does not have that form.
std::optional<EventSpec> tracepoint_event(const Host& host, std::string_view name);

}  // namespace corebusy
