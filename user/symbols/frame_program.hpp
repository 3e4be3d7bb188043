#pragma once

#include "symbols/frame_rule.hpp"

namespace corebusy {

// What the descriptions of several functions have in common: DWARF's CIE.
struct FrameCommons {
  uint64_t code_factor = 1;
  uint64_t data_factor = 1;
  uint8_t return_column = return_register;
  uint8_t address_encoding = 0;
  bool has_extra_data = false;
  bool is_signal_frame = false;
  std::string instructions;
};

// Runs a function's call frame instructions up to `distance` bytes into its code. It takes fixed
// memory, and time in proportion to their length. libdw allocates by the register numbers that they
// name, so that a few hostile bytes can take gigabytes.
FrameRule run_frame_program(const FrameCommons& commons, std::string_view instructions,
                            uint64_t distance);

}  // namespace corebusy
