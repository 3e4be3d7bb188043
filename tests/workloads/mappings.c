// usage: mappings fork|exec|mmap|mprotect SECONDS
// Repeats something of which the kernel tells every profiler, and counts the turns.
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "oracle.h"

static int own_file;
static void* page;

static void run_child(const char* program) {
  const pid_t child = fork();
  CHECK(child >= 0);
  if (child == 0) _exit(program ? execl(program, program, NULL) : 0);
  int status;
  CHECK(waitpid(child, &status, 0) == child && status == 0);
}

static void fork_once(void) { run_child(NULL); }

static void exec_once(void) { run_child("/bin/true"); }

static void mmap_once(void) {
  void* code = mmap(NULL, 1, PROT_READ | PROT_EXEC, MAP_PRIVATE, own_file, 0);
  CHECK(code != MAP_FAILED && munmap(code, 1) == 0);
}

static void mprotect_once(void) {
  CHECK(mprotect(page, 1, PROT_READ | PROT_WRITE) == 0);
  CHECK(mprotect(page, 1, PROT_READ | PROT_EXEC) == 0);
}

int main(int argc, char** argv) {
  if (argc != 3) errx(2, "needs a kind and SECONDS");
  void (*turn)(void) = NULL;
  if (strcmp(argv[1], "fork") == 0) turn = fork_once;
  if (strcmp(argv[1], "exec") == 0) turn = exec_once;
  if (strcmp(argv[1], "mmap") == 0) turn = mmap_once;
  if (strcmp(argv[1], "mprotect") == 0) turn = mprotect_once;
  if (!turn) errx(2, "no such kind: %s", argv[1]);
  own_file = open("/proc/self/exe", O_RDONLY);
  page = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
  CHECK(own_file >= 0 && page != MAP_FAILED);

  const double started = start_report();
  double turns = 0;
  for (const double end = started + atof(argv[2]); now() < end; turns++) turn();
  field("turns", turns);
  finish_report(started);
}
