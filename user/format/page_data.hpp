#pragma once

#include <string>

#include "report/timeline.hpp"

namespace corebusy {

// The JSON that the scripts in page/ draw. It has no "<", so it is safe in a <script> element.
std::string page_data(const Run& run, const Timeline& timeline);

}  // namespace corebusy
