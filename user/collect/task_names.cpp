#include "collect/task_names.hpp"

#include <cstring>
#include <utility>

#include "host/processes.hpp"

namespace corebusy {
namespace {

// PIDs take 22 bits.
uint64_t process_key(const cb_task_key& key) { return key.process_start_ns << 22 | key.pid; }

// Only /proc adds the name of the queue that a worker serves.
bool is_kernel_worker(std::string_view comm) { return comm.starts_with("kworker/"); }

}  // namespace

std::string comm_text(const char* comm) { return {comm, strnlen(comm, CB_COMM_SIZE)}; }

TaskNames::TaskNames(const Host& host, const Hierarchies& hierarchies)
    : host_(host), cgroups_(host, hierarchies) {}

Task TaskNames::name(const cb_task_key& key) {
  if (key.pid == CB_IDLE_PID) {
    Task idle = labelled(idle_label);
    idle.pid = idle.tid = 0;
    return idle;
  }
  Task task{.comm = comm_text(key.comm),
            .process_name = std::string(outside_label),
            .cgroup = key.cgroup != 0 ? cgroups_.path(key.cgroup) : ""};
  if (key.pid == 0) return task;
  task.pid = key.pid;
  task.tid = key.tid != 0 ? static_cast<int>(key.tid) : -1;
  task.process_start_ns = key.process_start_ns;
  task.thread_start_ns = key.thread_start;
  task.process_name = process_name_of(key);
  if (is_kernel_worker(task.comm) && task.process_name.starts_with(task.comm))
    task.comm = task.process_name;
  return task;
}

const std::string& TaskNames::process_name_of(const cb_task_key& key) {
  const auto [entry, is_new] = process_names_.try_emplace(process_key(key));
  if (!is_new) return entry->second;
  if (!proc_is_ours_) proc_is_ours_ = proc_is_ours(host_);
  const auto earlier = earlier_names_.find(entry->first);
  const std::string otherwise =
      earlier != earlier_names_.end() ? earlier->second : comm_text(key.comm);
  return entry->second =
             *proc_is_ours_ ? process_name(host_, key.pid).value_or(otherwise) : otherwise;
}

Task TaskNames::labelled(std::string_view label) {
  const std::string text(label);
  return {.comm = text, .process_name = text, .cgroup = text};
}

void TaskNames::note(const cb_cgroup_record& record) {
  if (record.cgroup != 0)
    cgroups_.note(record.cgroup, record.parent, record.name, record.header.id != 0);
}

void TaskNames::note_if_main_thread(const cb_task_key& key) {
  if (key.pid == 0 || key.pid != key.tid) return;
  std::string comm = comm_text(key.comm);
  if (!is_kernel_worker(comm)) process_names_[process_key(key)] = std::move(comm);
}

void TaskNames::end_window(uint64_t now_ns) {
  earlier_names_ = std::exchange(process_names_, {});
  cgroups_.end_window(now_ns);
}

}  // namespace corebusy
