#include "host/host.hpp"

#include <unistd.h>

#include <array>
#include <climits>

#include "base/io.hpp"
#include "model/quantities.hpp"

namespace corebusy {

std::string Host::text(std::string_view inside) const {
  return std::string(trim(read_file(path(inside)).value_or("")));
}

bool Host::can_read(std::string_view inside) const {
  return access(path(inside).c_str(), R_OK) == 0;
}

std::vector<std::string> Host::list(std::string_view inside) const {
  return list_directory(path(inside));
}

std::vector<int> Host::cpu_list(std::string_view inside) const {
  const std::string cpus = text(inside);
  return cpus.empty() ? std::vector<int>{} : parse_cpu_list(cpus);
}

std::string read_boot_id(const Host& host) { return host.text("/proc/sys/kernel/random/boot_id"); }

std::string link_target(const std::string& path) {
  std::array<char, PATH_MAX> target;
  const ssize_t size = readlink(path.c_str(), target.data(), target.size());
  return {target.data(), size > 0 ? static_cast<size_t>(size) : 0};
}

std::string_view field_value(std::string_view text, std::string_view name) {
  for (const std::string_view line : split(text, "\n")) {
    const size_t colon = line.find(':');
    if (colon != std::string_view::npos && trim(line.substr(0, colon)) == name) {
      return trim(line.substr(colon + 1));
    }
  }
  return {};
}

}  // namespace corebusy
