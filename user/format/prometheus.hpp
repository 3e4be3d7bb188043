#pragma once

#include "report/cgroup_series.hpp"
#include "report/report.hpp"

namespace corebusy {

// `totals` is the NMI view by CPU and handler, of the whole run so far. `cgroups` may be null.
std::string render_prometheus(const Report& totals, const CgroupSeries* cgroups);

}  // namespace corebusy
