// Workloads that cause a known amount of work in the kernel or the vDSO.
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "workload.h"

static struct rusage usage_of(int who) {
  struct rusage used;
  CHECK(getrusage(who, &used) == 0);
  return used;
}

void run_faults(void) {
  long count = (long)option("count");
  size_t size = getpagesize();
  char* page = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  CHECK(page != MAP_FAILED);
  // Brings in the code of the loop, whose own faults would count.
  CHECK(madvise(page, size, MADV_DONTNEED) == 0);
  long before = usage_of(RUSAGE_SELF).ru_minflt;
  for (long i = 0; i < count; i++) {
    *page = 1;
    CHECK(madvise(page, size, MADV_DONTNEED) == 0);
  }
  long after = usage_of(RUSAGE_SELF).ru_minflt;
  field("faults", (double)(after - before));
  field("process_faults", (double)after);
}

void run_ping_pong(void) {
  long count = (long)option("count");
  int ping[2];
  int pong[2];
  char byte = 0;
  CHECK(pipe(ping) == 0 && pipe(pong) == 0);
  pid_t child = fork();
  CHECK(child >= 0);
  if (child == 0) {
    close(ping[1]);
    while (read(ping[0], &byte, 1) == 1 && write(pong[1], &byte, 1) == 1) continue;
    _exit(0);
  }
  close(pong[1]);
  for (long i = 0; i < count; i++) {
    CHECK(write(ping[1], &byte, 1) == 1 && read(pong[0], &byte, 1) == 1);
  }
  close(ping[1]);
  CHECK(wait(NULL) == child);
  struct rusage own = usage_of(RUSAGE_SELF);
  struct rusage other = usage_of(RUSAGE_CHILDREN);
  field("switches", (double)(own.ru_nvcsw + own.ru_nivcsw + other.ru_nvcsw + other.ru_nivcsw));
  field("children_cpu_s", timeval_seconds(other.ru_utime) + timeval_seconds(other.ru_stime));
}

void run_vdso(void) {
  long calls = 0;
  for (double end = now() + option("seconds"); now() < end;) calls++;
  field("calls", (double)calls);
}
