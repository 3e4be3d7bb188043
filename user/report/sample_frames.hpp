#pragma once

#include "report/column.hpp"

namespace corebusy {

// What is unknown is empty.
struct SampleFrame {
  std::string address;  // in hex
  std::string dso;
  std::string symbol;
  std::string line;
  bool inlined = false;
};

// For a row in a dump of samples. Innermost first.
std::vector<SampleFrame> frames_of_sample(const Row& row);
// The same in one field, for formats that have no lists.
Column sample_stack_column();

}  // namespace corebusy
