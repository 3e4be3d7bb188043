// The settings, and questions that the loader asks the kernel by running a program itself.
#include "identity.h"

// The kernel offers the counter and stack helpers only under a GPL-compatible licence.
char LICENSE[] SEC("license") = "Dual MIT/GPL";

const volatile struct cb_settings settings = {};
__u64 zeros[sizeof(struct cb_task_row) / 8] = {};

__u64 loader_task = 0;
__u64 loader_namespace = 0;
__u32 loader_namespace_level = 0;
char symbol_name[CB_SYMBOL_SIZE] = {};

SEC("raw_tp")
int meet_loader(void* args) {
  loader_task = bpf_get_current_task();
  if (!settings.in_pid_namespace || !settings.has_kernel_types) return 0;
  struct task_struct* task = current_task();
  struct pid* pid = BPF_CORE_READ(task, thread_pid);
  loader_namespace_level = BPF_CORE_READ(pid, level);
  struct upid* number = pid_number(pid);
  loader_namespace = (__u64)BPF_CORE_READ(number, ns);
  return 0;
}

// Microseconds a name, where reading /proc/kallsyms takes 45 ms and goes stale as modules load.
SEC("raw_tp")
int name_address(__u64* args) {
  static const char format[] = "%ps";
  __u64 address = args[0];
  bpf_snprintf(symbol_name, sizeof(symbol_name), format, &address, sizeof(address));
  return 0;
}
