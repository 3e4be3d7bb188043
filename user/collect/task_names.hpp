#pragma once

#include <unordered_map>

#include "host/cgroups.hpp"
#include "model/window.hpp"

namespace corebusy {

// Turns the kernel's ids for a task into names.
class TaskNames {
 public:
  TaskNames(const Host& host, const Hierarchies& hierarchies);

  Task name(const cb_identity& who);
  [[nodiscard]] static Task labelled(std::string_view label);
  [[nodiscard]] static Task idle_task();

  void note(const cb_cgroup_record& record);
  // A process is named after its main thread, whose latest name spares us a look in /proc.
  void note_if_main_thread(const cb_identity& who);
  void end_window(uint64_t now_ns);

 private:
  const Host& host_;
  bool proc_is_ours_;
  CgroupPaths cgroups_;
  std::unordered_map<uint64_t, std::string> process_names_;
};

}  // namespace corebusy
