#include "cli/task_filter.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "model/cgroup_names.hpp"

namespace corebusy {

TaskFilter::TaskFilter(const Options& options) : pids_(options.pids), cgroup_(options.cgroup) {
  constexpr size_t longest_comm = 15;  // the kernel cuts a name there
  constexpr std::string_view mount = "/sys/fs/cgroup";
  std::ranges::sort(pids_);
  for (const std::string& comm : options.comms) comms_.push_back(comm.substr(0, longest_comm));
  const std::string below_mount = cgroup_.substr(cgroup_.starts_with(mount) ? mount.size() : 0);
  for (const std::string_view part : split(below_mount, "/")) cgroup_path_.append("/").append(part);

  std::vector<std::string> parts;
  if (!pids_.empty()) parts.push_back(fmt::format("PID {}", fmt::join(pids_, ",")));
  if (!cgroup_.empty()) parts.push_back("cgroup " + cgroup_);
  if (!comms_.empty()) parts.push_back(fmt::format("comm {}", fmt::join(comms_, ",")));
  subject_ = fmt::format("{}", fmt::join(parts, ", "));
}

bool TaskFilter::is_in_cgroup(std::string_view path) const {
  for (; path.starts_with('/'); path = path.substr(0, path.rfind('/'))) {
    if (path == cgroup_path_ || cgroup_path_.empty()) return true;
    if (cgroup_.starts_with('/')) continue;
    if (cgroup_label(path) == cgroup_ || short_cgroup_name(path) == cgroup_ ||
        is_container_with_id(path, cgroup_)) {
      return true;
    }
  }
  return false;
}

bool TaskFilter::allows(const Task& task) {
  const auto is_named = [&](const std::string& name) {
    return name == task.comm || name == task.process_name;
  };
  if (!pids_.empty() && !std::ranges::binary_search(pids_, task.pid)) return false;
  if (!comms_.empty() && std::ranges::none_of(comms_, is_named)) return false;
  if (cgroup_.empty()) return true;
  const auto [known, is_new] = known_cgroups_.try_emplace(task.cgroup);
  if (is_new) known->second = is_in_cgroup(task.cgroup);
  return known->second;
}

void TaskFilter::apply_to(Window& window) {
  constexpr size_t most_known = 100'000;
  if (!is_set()) return;
  if (known_cgroups_.size() > most_known) known_cgroups_.clear();
  const auto keep = [&](auto& rows) {
    std::erase_if(rows, [&](const auto& row) { return !allows(row.task); });
    has_matched_ |= !rows.empty();
  };
  keep(window.tasks);
  keep(window.code);
  keep(window.samples);
  keep(window.slow_nmis);
}

}  // namespace corebusy
