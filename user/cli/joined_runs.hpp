// Reads the runs of a restarted recorder as one.
#pragma once

#include "model/window.hpp"

namespace corebusy {

// Leaves in `joined` what both runs measured, with a note on each event and sensor that only one
// did: a count for part of the time would spoil every ratio. False if they cannot be added up.
bool join_run(Run& joined, const Run& later);

// Rewrites a window of the run `own` as one of `joined`.
void fit_window(Window& window, const Run& own, const Run& joined);

}  // namespace corebusy
