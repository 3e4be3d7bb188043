#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/text.hpp"

namespace corebusy {

// procfs and sysfs below a root, which tests point at a tree of their own.
class Host {
 public:
  explicit Host(std::string root = "") : root_(std::move(root)) {}

  [[nodiscard]] std::string path(std::string_view inside) const {
    return root_ + std::string(inside);
  }
  // Trimmed, and empty if it cannot be read.
  [[nodiscard]] std::string text(std::string_view inside) const;
  [[nodiscard]] bool can_read(std::string_view inside) const;
  [[nodiscard]] std::vector<std::string> list(std::string_view inside) const;
  [[nodiscard]] std::vector<int> cpu_list(std::string_view inside) const;

  template <typename Number>
  [[nodiscard]] std::optional<Number> number(std::string_view inside) const {
    return parse_number<Number>(text(inside));
  }

 private:
  std::string root_;
};

// Differs after each reboot; empty if it cannot be read.
std::string read_boot_id(const Host& host);

// Where a symbolic link points; empty if it cannot be read.
std::string link_target(const std::string& path);

// The value of a "name: value" line, as in /proc/cpuinfo and /proc/PID/status.
std::string_view field_value(std::string_view text, std::string_view name);

}  // namespace corebusy
