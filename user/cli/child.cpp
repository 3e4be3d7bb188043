#include "cli/child.hpp"

#include <fmt/format.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.hpp"
#include "base/error.hpp"
#include "cli/messages.hpp"

namespace corebusy {
namespace {

uint64_t to_ns(const timeval& time) {
  return time.tv_sec * 1'000'000'000ULL + time.tv_usec * 1000ULL;
}

}  // namespace

// posix_spawn can neither set a limit nor run a script that has no #! line, and fork would copy
// our page tables for nothing. So this uses vfork, and the child makes only system calls.
Child::Child(const std::vector<std::string>& command, const Inheritance& inheritance) {
  std::vector<char*> words;
  words.reserve(command.size() + 1);
  for (const std::string& word : command) words.push_back(const_cast<char*>(word.c_str()));
  words.push_back(nullptr);
  volatile int exec_error = 0;
  start_ns_ = clock_ns();
  // NOLINTBEGIN(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork)
  const pid_t pid = vfork();
  if (pid == 0) {
    setrlimit(RLIMIT_NOFILE, &inheritance.open_files);
    std::signal(SIGCHLD, inheritance.child_signal_action);
    sigprocmask(SIG_SETMASK, &inheritance.blocked_signals, nullptr);
    execvp(words[0], words.data());
    exec_error = errno;
    _exit(127);
  }
  // NOLINTEND(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork)
  if (pid < 0) throw system_error("cannot start " + command[0]);
  pid_ = pid;
  if (exec_error == 0) return;
  waitpid(pid_, nullptr, 0);
  status_ = exec_error == ENOENT ? 127 : 126;
  say(fmt::format("cannot run '{}': {}; check its path and permissions", command[0],
                  error_text(exec_error)));
}

bool Child::reap() {
  int outcome = 0;
  rusage usage{};
  if (status_ || wait4(pid_, &outcome, WNOHANG, &usage) != pid_) return status_.has_value();
  result_ = {clock_ns() - start_ns_, to_ns(usage.ru_utime), to_ns(usage.ru_stime)};
  status_ = WIFSIGNALED(outcome) ? 128 + WTERMSIG(outcome) : WEXITSTATUS(outcome);
  return true;
}

void Child::signal(int number) const {
  if (!status_) kill(pid_, number);
}

}  // namespace corebusy
