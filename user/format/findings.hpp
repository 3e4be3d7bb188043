#pragma once

#include <span>
#include <string>

#include "report/view.hpp"

namespace corebusy {

// One line of `corebusy check`.
struct Finding {
  enum class Status { Available, Unavailable, Passed, Failed };

  std::string subject;
  Status status = Status::Available;
  std::string source;
  std::string detail;
  std::string remedy;
};

std::string render_findings(std::span<const Finding> findings, const Format* format);

}  // namespace corebusy
