#pragma once

#include "format/formats.hpp"

namespace corebusy {

// A comparison as one SVG file: the second recording's flame graph, coloured by how much more or
// less each box takes than in the first. Returns the text that the page has not written yet.
std::string render_flame_difference(const Report& comparison, const Page& page);

}  // namespace corebusy
