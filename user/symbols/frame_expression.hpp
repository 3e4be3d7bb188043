#pragma once

#include "symbols/stack_copy.hpp"

namespace corebusy {

// The value of a DWARF expression, which starts with `frame` on its stack if that is given.
// Nothing if it needs what the sample lacks. It cannot jump, so it always ends.
std::optional<uint64_t> evaluate_expression(std::string_view expression, const Registers& registers,
                                            const StackCopy& stack, std::optional<uint64_t> frame);

}  // namespace corebusy
