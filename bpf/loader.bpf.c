// Questions that the loader asks the kernel by running a program itself.
#include "kernel_memory.h"

HOOK(meet_loader)(void* args) {
  globals.loader_task = bpf_get_current_task();
  globals.loader_comm = start_of_comm();
  if (!EXTRA(in_pid_namespace) || !settings.has_kernel_types) return 0;
  const __u64 pid = WORD(globals.loader_task, task_pid);
  globals.loader_namespace_level = INT(pid, pid_level);
  globals.loader_namespace = WORD(pid_entry(pid), upid_namespace);
  return 0;
}

// Microseconds a name, where reading /proc/kallsyms takes 45 ms and goes stale as modules load.
HOOK(name_address)(__u64* args) {
  __u64 address = args[0];
  bpf_snprintf(globals.symbol, sizeof(globals.symbol), (const char*)settings.symbol_format,
               &address, sizeof(address));
  return 0;
}
