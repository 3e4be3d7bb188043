#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace corebusy {

// A place in the source code. What is unknown is empty or 0.
struct SourceFrame {
  std::string function;
  std::string file;
  uint32_t line = 0;
};

// Those of one instruction: the inlined functions, innermost first, and last the function that
// holds them, which has no name here as the symbol table gives it.
using SourceFrames = std::vector<SourceFrame>;

}  // namespace corebusy
