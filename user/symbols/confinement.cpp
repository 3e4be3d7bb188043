#include "symbols/confinement.hpp"

#include <fcntl.h>
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <vector>

#include "base/io.hpp"
#include "base/text.hpp"

namespace corebusy {
namespace {

#ifdef __x86_64__
constexpr uint32_t own_architecture = AUDIT_ARCH_X86_64;
#else
constexpr uint32_t own_architecture = AUDIT_ARCH_AARCH64;
#endif

bool allow_only_parsing_calls() {
  const sock_filter refuse = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM);
  std::vector<sock_filter> filter{BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, arch)),
                                  BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, own_architecture, 1, 0),
                                  refuse,
                                  BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr))};
  for (const uint32_t call :
       {SYS_recvmsg, SYS_sendmsg, SYS_mmap, SYS_munmap, SYS_mremap, SYS_mprotect, SYS_madvise,
        SYS_brk, SYS_pread64, SYS_fstat, SYS_newfstatat, SYS_close, SYS_futex, SYS_exit_group}) {
    filter.push_back(BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1));
    filter.push_back(BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW));
  }
  // libelf asks whether its descriptor is open. Other uses of fcntl can send signals.
  filter.insert(filter.end(), {BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_fcntl, 0, 4),
                               BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, args[1])),
                               BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, F_GETFD, 1, 0),
                               BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, F_GETFL, 0, 1),
                               BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW), refuse});
  const sock_fprog program{static_cast<unsigned short>(filter.size()), filter.data()};
  return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
         prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0;
}

// The limit also counts what the process has inherited.
void limit_memory(size_t more_bytes) {
  constexpr size_t data_field = 5;
  const std::string sizes = read_file("/proc/self/statm").value_or("");
  const auto fields = split(sizes, " ");
  const size_t pages =
      fields.size() > data_field ? parse_number<size_t>(fields[data_field]).value_or(0) : 0;
  const rlim_t most = pages * getpagesize() + more_bytes;
  const rlimit limit{most, most};
  setrlimit(RLIMIT_DATA, &limit);  // fails only if the limit is lower already
}

}  // namespace

bool confine_to_parsing(size_t more_bytes) {
  limit_memory(more_bytes);
  return prctl(PR_SET_DUMPABLE, 0) == 0 && allow_only_parsing_calls();
}

}  // namespace corebusy
