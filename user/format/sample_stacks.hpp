// The stack of a single sample, innermost first, for `report -D -g`.
#pragma once

#include "format/json_writer.hpp"
#include "report/row.hpp"

namespace corebusy {

// One line for each frame.
std::string sample_stack_text(const Row& row);
void write_sample_stack(JsonWriter& json, const Row& row);

}  // namespace corebusy
