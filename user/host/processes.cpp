#include "host/processes.hpp"

#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <map>

#include "base/io.hpp"

namespace corebusy {

bool in_pid_namespace(const Host& host) {
  constexpr ino_t initial_namespace = 0xeffffffc;
  struct stat info {};
  return stat(host.path("/proc/self/ns/pid").c_str(), &info) == 0 &&
         info.st_ino != initial_namespace;
}

bool proc_is_ours(const Host& host) {
  std::array<char, 16> link{};
  return readlink(host.path("/proc/self").c_str(), link.data(), link.size() - 1) > 0 &&
         parse_number<int>(link.data()) == getpid();
}

size_t thread_count(const Host& host) {
  const std::string load = host.text("/proc/loadavg");
  const auto columns = split(load, " /");
  return columns.size() > 4 ? parse_number<size_t>(columns[4]).value_or(0) : 0;
}

std::optional<int> process_of(const Host& host, int thread) {
  return parse_number<int>(field_value(host.text(fmt::format("/proc/{}/status", thread)), "Tgid"));
}

std::vector<int> with_descendants(const Host& host, std::span<const int> pids) {
  std::multimap<int, int> children;
  for (const std::string& entry : host.list("/proc")) {
    const auto pid = parse_number<int>(entry);
    if (!pid) continue;
    // The name before these columns may hold anything, parentheses too.
    const std::string status = host.text(fmt::format("/proc/{}/stat", *pid));
    const auto columns = split(std::string_view(status).substr(status.rfind(')') + 1), " ");
    if (columns.size() > 1) children.emplace(parse_number<int>(columns[1]).value_or(0), *pid);
  }
  std::vector<int> family(pids.begin(), pids.end());
  for (size_t i = 0; i < family.size(); i++) {
    while (const auto child = children.extract(family[i])) family.push_back(child.mapped());
  }
  return family;
}

std::optional<std::string> process_name(const Host& host, int pid) {
  auto name = read_file(host.path(fmt::format("/proc/{}/comm", pid)));
  if (name && name->ends_with('\n')) name->pop_back();
  return name;
}

}  // namespace corebusy
