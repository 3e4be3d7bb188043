#include "host/process_folders.hpp"

#include <fmt/format.h>
#include <sys/syscall.h>

#include "base/clock.hpp"
#include "base/fd.hpp"
#include "base/io.hpp"
#include "host/processes.hpp"

namespace corebusy {
namespace {

std::optional<uint32_t> last_number_of(std::string_view status, std::string_view field) {
  const auto values = split(field_value(status, field), "\t");
  return values.empty() ? std::nullopt : parse_number<uint32_t>(values.back());
}

}  // namespace

std::optional<ProcessOrigin> parse_process_origin(std::string_view line) {
  constexpr uint64_t forked_without_exec = 0x40;  // PF_FORKNOEXEC
  const auto columns = split(line.substr(line.rfind(')') + 1), " ");
  // proc(5) numbers the columns from 1, and the name is the second.
  const auto column = [&](size_t number) {
    return number - 3 < columns.size() ? parse_number<uint64_t>(columns[number - 3]).value_or(0)
                                       : 0;
  };
  if (columns.size() < 2) return std::nullopt;
  return ProcessOrigin{.parent = static_cast<uint32_t>(column(4)),
                       .has_executed = (column(9) & forked_without_exec) == 0,
                       .start_ns = column(22) * (second_ns / sysconf(_SC_CLK_TCK)),
                       .stack_start = column(28)};
}

ProcessFolders::ProcessFolders(Host host)
    : host_(std::move(host)), proc_is_ours_(proc_is_ours(host_)) {}

// The fdinfo of a pidfd gives the PID in the namespace for which /proc was mounted.
std::optional<uint32_t> ProcessFolders::shown_pid(uint32_t pid) const {
  if (proc_is_ours_) return pid;
  const Fd process(static_cast<int>(syscall(SYS_pidfd_open, pid, 0)));
  if (!process) return std::nullopt;
  return last_number_of(host_.text(fmt::format("/proc/self/fdinfo/{}", process.get())), "Pid");
}

std::string ProcessFolders::path(uint32_t pid, std::string_view entry) const {
  const auto shown = shown_pid(pid);
  return shown ? host_.path(fmt::format("/proc/{}/{}", *shown, entry)) : "";
}

std::vector<std::string> ProcessFolders::thread_paths(uint32_t pid, std::string_view entry) const {
  const std::string tasks = path(pid, "task");
  std::vector<std::string> paths = list_directory(tasks);
  for (std::string& thread : paths) thread = fmt::format("{}/{}/{}", tasks, thread, entry);
  return paths;
}

std::optional<ProcessStatus> ProcessFolders::status(uint32_t pid) const {
  const std::string text = read_file(path(pid, "status")).value_or("");
  const auto owner = last_number_of(text, "Uid");
  if (!owner) return std::nullopt;
  return ProcessStatus{.namespace_pid = last_number_of(text, "NSpid").value_or(pid),
                       .file_owner = *owner,
                       .ended = field_value(text, "State").starts_with('Z') &&
                                last_number_of(text, "Threads").value_or(1) <= 1};
}

std::optional<ProcessOrigin> ProcessFolders::origin(uint32_t pid) const {
  return parse_process_origin(read_file(path(pid, "stat")).value_or(""));
}

std::optional<uint32_t> ProcessFolders::forked_from(uint32_t pid) const {
  const auto child = proc_is_ours_ ? origin(pid) : std::nullopt;
  if (!child || child->has_executed || child->stack_start == 0) return std::nullopt;
  const auto parent = origin(child->parent);
  if (!parent || parent->stack_start != child->stack_start) return std::nullopt;
  return child->parent;
}

int64_t clock_offset_ns(const Host& host, std::string_view clock) {
  // timens_offsets describes the time namespace of our children. After `unshare -T` without a fork,
  // that is not our own.
  if (link_target(host.path("/proc/self/ns/time")) !=
      link_target(host.path("/proc/self/ns/time_for_children"))) {
    return 0;
  }
  const std::string offsets = host.text("/proc/self/timens_offsets");
  for (const std::string_view line : split(offsets, "\n")) {
    const auto words = split(line, " ");
    if (words.size() != 3 || words[0] != clock) continue;
    return parse_number<int64_t>(words[1]).value_or(0) * int64_t{second_ns} +
           parse_number<int64_t>(words[2]).value_or(0);
  }
  return 0;
}

}  // namespace corebusy
