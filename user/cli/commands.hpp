#pragma once

#include "cli/options.hpp"

namespace corebusy {

// Each returns the exit status.
int run_measure(const Options& options);  // stat, nmi and profile
int run_record(const Options& options);
int run_report(const Options& options);
int run_top(const Options& options);
int run_serve(const Options& options);
int run_check(const Options& options);

}  // namespace corebusy
