#include "collect/task_names.hpp"

#include <cstring>

#include "host/processes.hpp"

namespace corebusy {
namespace {

std::string comm_of(const cb_identity& who) { return {who.comm, strnlen(who.comm, CB_COMM_SIZE)}; }

// PIDs take 22 bits.
uint64_t process_key(const cb_identity& who) { return who.process_start_ns << 22 | who.pid; }

}  // namespace

TaskNames::TaskNames(const Host& host, const Hierarchies& hierarchies)
    : host_(host), proc_is_ours_(proc_is_ours(host)), cgroups_(host, hierarchies) {}

Task TaskNames::name(const cb_identity& who) {
  Task task{.comm = comm_of(who),
            .process_name = std::string(outside_label),
            .cgroup = who.cgroup != 0 ? cgroups_.path(who.cgroup) : ""};
  if (who.pid == 0) return task;
  task.pid = who.pid;
  task.tid = who.tid != 0 ? static_cast<int>(who.tid) : -1;
  task.process_start_ns = who.process_start_ns;
  task.thread_start_ns = who.thread_start_ns;
  const auto [entry, is_new] = process_names_.try_emplace(process_key(who), task.comm);
  if (is_new && proc_is_ours_) entry->second = process_name(host_, task.pid).value_or(task.comm);
  task.process_name = entry->second;
  return task;
}

Task TaskNames::labelled(std::string_view label) {
  const std::string text(label);
  return {.comm = text, .process_name = text, .cgroup = text};
}

Task TaskNames::idle_task() {
  Task task = labelled(idle_label);
  task.pid = task.tid = 0;
  return task;
}

void TaskNames::note(const cb_cgroup_record& record) {
  cgroups_.note(record.cgroup, record.parent, record.name, record.header.id != 0);
}

void TaskNames::note_if_main_thread(const cb_identity& who) {
  if (who.pid == who.tid) process_names_[process_key(who)] = comm_of(who);
}

void TaskNames::end_window(uint64_t now_ns) {
  process_names_.clear();
  cgroups_.end_window(now_ns);
}

}  // namespace corebusy
