#pragma once

#include <cstddef>
#include <functional>

namespace corebusy {

// Runs each job once, on a few CPUs where we may use them, and throws what the first to fail threw.
void run_side_by_side(size_t jobs, const std::function<void(size_t job)>& run);

}  // namespace corebusy
