#include "base/error.hpp"

#include <system_error>

namespace corebusy {

Error usage_error(const std::string& message) { return Error(message, Error::Kind::Usage); }

Error system_error(std::string_view action, int code) {
  return Error(std::string(action) + ": " + error_text(code),
               code == EPIPE ? Error::Kind::ClosedPipe : Error::Kind::Failure);
}

std::string error_text(int code) {
  constexpr int kernel_not_supported = 524;  // not meant to leave the kernel, but BPF returns it
  return std::generic_category().message(code == kernel_not_supported ? ENOTSUP : code);
}

}  // namespace corebusy
