#include "host/processes.hpp"

#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <map>

#include "base/io.hpp"
#include "host/process_folders.hpp"

namespace corebusy {

bool in_pid_namespace(const Host& host) {
  constexpr ino_t initial_namespace = 0xeffffffc;
  struct stat info {};
  return stat(host.path("/proc/self/ns/pid").c_str(), &info) == 0 &&
         info.st_ino != initial_namespace;
}

bool proc_is_ours(const Host& host) {
  // NSpid has a number for each namespace from that of /proc down to ours.
  return parse_number<int>(link_target(host.path("/proc/self"))) == getpid() &&
         (!in_pid_namespace(host) ||
          split(field_value(host.text("/proc/self/status"), "NSpid"), "\t").size() <= 1);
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
    const auto origin = parse_process_origin(host.text(fmt::format("/proc/{}/stat", *pid)));
    if (origin) children.emplace(origin->parent, *pid);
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
