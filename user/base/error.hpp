#pragma once

#include <cerrno>
#include <stdexcept>
#include <string>
#include <string_view>

namespace corebusy {

// The one error type. Its message names the cause and, where there is one, the remedy.
class Error : public std::runtime_error {
 public:
  enum class Kind { Failure, Usage, ClosedPipe, Stalled };

  explicit Error(const std::string& message, Kind kind = Kind::Failure)
      : std::runtime_error(message), kind_(kind) {}

  [[nodiscard]] Kind kind() const { return kind_; }

 private:
  Kind kind_;
};

Error usage_error(const std::string& message);

// "<action>: <the text for code>".
Error system_error(std::string_view action, int code = errno);

std::string error_text(int code);

}  // namespace corebusy
