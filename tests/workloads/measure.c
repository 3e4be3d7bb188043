// usage: measure FD COMMAND...
// Runs COMMAND and writes two JSON lines to FD: its PID at the start, and its cost at the end.
// A process inherits its parent's peak RSS across exec, so the parent has to be this small.
#include <fcntl.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "oracle.h"

int main(int argc, char** argv) {
  if (argc < 3) errx(2, "usage: measure FD COMMAND...");
  int report = atoi(argv[1]);
  CHECK(fcntl(report, F_SETFD, FD_CLOEXEC) == 0);

  double started = now();
  pid_t child = fork();
  CHECK(child >= 0);
  if (child == 0) {
    execvp(argv[2], argv + 2);
    err(127, "%s", argv[2]);
  }
  dprintf(report, "{\"pid\": %d}\n", child);

  // Until it is reaped, its CPU clock can be read, which unlike rusage leaves out its children.
  siginfo_t info;
  CHECK(waitid(P_PID, child, &info, WEXITED | WNOWAIT) == 0);
  double ended = now();
  clockid_t clock;
  CHECK(clock_getcpuclockid(child, &clock) == 0);
  double cpu = clock_seconds(clock);

  int status;
  struct rusage used;
  CHECK(wait4(child, &status, 0, &used) == child);
  dprintf(report, "{\"wall_s\": %.9f, \"ended_s\": %.9f, \"cpu_s\": %.9f, \"rss_bytes\": %ld}\n",
          ended - started, ended, cpu, used.ru_maxrss * 1024);
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}
