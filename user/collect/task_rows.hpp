#pragma once

#include "collect/counters.hpp"
#include "collect/task_names.hpp"
#include "probes/probes.hpp"

namespace corebusy {

// Moves what the switch hook charged in `bank` to a window that has its CPUs.
void collect_tasks(const Probes& probes, const Counters& counters, TaskNames& names, unsigned bank,
                   Window& window);

}  // namespace corebusy
