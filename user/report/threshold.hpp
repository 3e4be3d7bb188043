#pragma once

#include "report/report.hpp"

namespace corebusy {

// A --fail-if condition.
struct Threshold {
  bool any_row = false;
  std::string field;
  std::string comparison;
  double limit = 0;
  bool has_percent_sign = false;
};

// Throws a usage Error that shows the right form.
Threshold parse_threshold(std::string_view text);

struct Verdict {
  enum class Kind { Passed, Unmeasured, Held };  // the worst last

  Kind kind = Kind::Passed;
  std::string message;
};

// Throws a usage Error if the view has no such figure.
Verdict judge(const Threshold& threshold, const Report& report);

}  // namespace corebusy
