#pragma once

#include <span>

#include "host/host.hpp"

namespace corebusy {

bool in_pid_namespace(const Host& host);
// Whether /proc shows the PIDs that we see. Not so after `unshare -p` without a new mount.
bool proc_is_ours(const Host& host);
size_t thread_count(const Host& host);

// The process that a thread belongs to, if it lives.
std::optional<int> process_of(const Host& host, int thread);
std::vector<int> with_descendants(const Host& host, std::span<const int> pids);
std::optional<std::string> process_name(const Host& host, int pid);

}  // namespace corebusy
