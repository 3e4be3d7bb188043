#pragma once

#include <string>

#include "base/error.hpp"

namespace corebusy {

// The message of the Error that `action` throws, after "usage: " for that kind; empty for none.
template <typename Action>
std::string error_of(const Action& action) {
  try {
    action();
  } catch (const Error& error) {
    return std::string(error.kind() == Error::Kind::Usage ? "usage: " : "") + error.what();
  }
  return "";
}

}  // namespace corebusy
