// Runs a loop from anonymous memory and names it later, as a JIT compiler does.
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>

#include "workload.h"

#if defined(__x86_64__)
// mov $65535, %eax; 1: dec %eax; jnz 1b; ret
static const uint8_t kLoopCode[] = {0xb8, 0xff, 0xff, 0, 0, 0xff, 0xc8, 0x75, 0xfc, 0xc3};
#elif defined(__aarch64__)
// mov w0, #65535; 1: subs w0, w0, #1; b.ne 1b; ret
static const uint32_t kLoopCode[] = {0x529fffe0, 0x71000400, 0x54ffffe1, 0xd65f03c0};
#endif

void run_jit(void) {
  const int access = PROT_READ | PROT_WRITE | PROT_EXEC;
  char* code = mmap(NULL, sizeof kLoopCode, access, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  CHECK(code != MAP_FAILED);
  memcpy(code, kLoopCode, sizeof kLoopCode);
  __builtin___clear_cache(code, code + sizeof kLoopCode);
  void (*loop)(void) = (void (*)(void))code;

  double started = now();
  repeat_until(started + option("delay"), loop);
  char path[64];
  snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
  // An earlier process with this PID may have left one.
  unlink(path);
  FILE* map = fopen(path, "wx");
  CHECK(map);
  fprintf(map, "%lx %zx %s\n", (unsigned long)code, sizeof kLoopCode, text_option("name"));
  CHECK(fclose(map) == 0);
  repeat_until(started + option("seconds"), loop);
  field("address", (double)(uintptr_t)code);
}
