// Workloads that cause a known amount of work in the kernel or the vDSO.
#include <netinet/in.h>
#include <sched.h>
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

static void move_to_other_cpu(void) {
  if (option("other") >= CPU_SETSIZE) return;
  cpu_set_t only = {0};
  CPU_SET((int)option("other"), &only);
  CHECK(sched_setaffinity(0, sizeof only, &only) == 0);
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
    move_to_other_cpu();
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

static int bound_socket(struct sockaddr_in* address) {
  *address = (struct sockaddr_in){.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof *address;
  int fd = socket(AF_INET, SOCK_DGRAM, 0);
  CHECK(fd >= 0 && bind(fd, (void*)address, size) == 0 &&
        getsockname(fd, (void*)address, &size) == 0);
  return fd;
}

void run_udp_ping_pong(void) {
  struct sockaddr_in addresses[2];
  int sockets[] = {bound_socket(&addresses[0]), bound_socket(&addresses[1])};
  pid_t child = fork();
  CHECK(child >= 0);
  if (child == 0) move_to_other_cpu();
  int fd = sockets[child == 0];
  CHECK(connect(fd, (void*)&addresses[child != 0], sizeof *addresses) == 0);
  char byte = 0;
  for (long left = (long)option("count"); left > 0; left--) {
    CHECK(child == 0 || write(fd, &byte, 1) == 1);
    CHECK(read(fd, &byte, 1) == 1);
    CHECK(child != 0 || write(fd, &byte, 1) == 1);
  }
  if (child == 0) _exit(0);
  CHECK(wait(NULL) == child);
}

static void touch_pages(char* pages, size_t size) {
  for (size_t offset = 0; offset < size; offset += 4096) pages[offset] = 1;
}

void run_two_faulters(void) {
  size_t size = (size_t)option("pages") * 4096;
  char* pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  CHECK(pages != MAP_FAILED);
  madvise(pages, size, MADV_NOHUGEPAGE);
  for (int round = 0; round < (int)option("rounds"); round++) {
    double started = now();
    touch_pages(pages, size);
    for (double end = 2 * now() - started; now() < end;) hot();
    CHECK(madvise(pages, size, MADV_DONTNEED) == 0);
  }
  field("faults", option("rounds") * option("pages"));
}

void run_vdso(void) {
  long calls = 0;
  for (double end = now() + option("seconds"); now() < end;) calls++;
  field("calls", (double)calls);
}
