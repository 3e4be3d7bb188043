// usage: generated fork|memfd|file|wide SECONDS
// Uses so much CPU time in code that /tmp/perf-PID.map names "generated", and prints that PID.
//   fork   a child runs what its parent generated
//   memfd  the code is in a memfd
//   file   the code is in a file in the current directory
//   wide   the code is long, so that most samples have an address of their own; the map comes last
#include <fcntl.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "oracle.h"

#if defined(__x86_64__)
static const uint32_t kSlowStep = 0xc0af0f48, kReturn = 0xc3;  // imul %rax, %rax
#elif defined(__aarch64__)
static const uint32_t kSlowStep = 0x9b007c00, kReturn = 0xd65f03c0;  // mul x0, x0, x0
#endif

enum { STEPS = 1 << 18, CODE_BYTES = 4 * (STEPS + 1) };

static void write_map(const void* code) {
  char path[64];
  snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
  FILE* map = fopen(path, "w");
  CHECK(map && fprintf(map, "%lx %x generated\n", (unsigned long)code, CODE_BYTES) > 0);
  CHECK(fclose(map) == 0);
}

int main(int argc, char** argv) {
  if (argc != 3) errx(2, "needs a kind and SECONDS");
  int file = -1;
  if (strcmp(argv[1], "memfd") == 0) file = memfd_create("code", 0);
  if (strcmp(argv[1], "file") == 0) file = open("code", O_RDWR | O_CREAT, 0600);
  CHECK(file < 0 || ftruncate(file, CODE_BYTES) == 0);
  uint32_t* code = mmap(NULL, CODE_BYTES, PROT_READ | PROT_WRITE | PROT_EXEC,
                        file < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED, file, 0);
  CHECK(code != MAP_FAILED);
  for (int i = 0; i <= STEPS; i++) code[i] = i < STEPS ? kSlowStep : kReturn;
  __builtin___clear_cache((char*)code, (char*)code + CODE_BYTES);

  const int is_wide = strcmp(argv[1], "wide") == 0;
  const int generator = getpid();
  if (!is_wide) write_map(code);
  if (strcmp(argv[1], "fork") == 0 && fork() != 0) return wait(NULL) < 0;
  CHECK(dprintf(STDOUT_FILENO, "%d\n", generator) > 0);
  while (cpu_seconds() < atof(argv[2])) ((void (*)(void))code)();
  if (is_wide) write_map(code);
}
