#pragma once

#include <unordered_map>

#include "host/cgroups.hpp"
#include "model/window.hpp"

namespace corebusy {

// A command's name as the kernel holds it, in CB_COMM_SIZE bytes.
std::string comm_text(const char* comm);

// Turns the kernel's ids for a task into names.
class TaskNames {
 public:
  TaskNames(const Host& host, const Hierarchies& hierarchies);

  Task name(const cb_task_key& key);
  [[nodiscard]] static Task labelled(std::string_view label);

  void note(const cb_cgroup_record& record);
  // A process is named after its main thread, whose latest name spares us a look in /proc.
  void note_if_main_thread(const cb_task_key& key);
  void end_window(uint64_t now_ns);

 private:
  const std::string& process_name_of(const cb_task_key& key);

  const Host& host_;
  std::optional<bool> proc_is_ours_;
  CgroupPaths cgroups_;
  std::unordered_map<uint64_t, std::string> process_names_;
  std::unordered_map<uint64_t, std::string> earlier_names_;  // of the last window
};

}  // namespace corebusy
