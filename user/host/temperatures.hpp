#pragma once

#include <map>
#include <span>

#include "host/host.hpp"
#include "model/run.hpp"

namespace corebusy {

// The hwmon file, in thousandths of a degree, for the first of `cpus` in each core or package.
// An Intel package of several dies has one for each die.
std::map<int, std::string> temperature_files(const Host& host, std::span<const Place> cpus,
                                             bool per_core);

}  // namespace corebusy
