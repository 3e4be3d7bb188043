// usage: load COMMAND ARGUMENT...
// Loads and rivals for guests with the simulated PMU. Each ends with a line of JSON about itself.
#include "load.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>

void request(enum simpmu_request what, unsigned long value) {
  static int device = -1;
  if (device < 0) device = open("/dev/simpmu", O_RDWR);
  CHECK(device >= 0 && ioctl(device, what, value) == 0);
}

void signal_ready(void) {
  enum { kReadyFd = 3 };
  if ((fcntl(kReadyFd, F_GETFL) & O_ACCMODE) == O_WRONLY) CHECK(write(kReadyFd, "\n", 1) == 1);
}

static void run_misbehave(char** arguments) {
  request(strcmp(arguments[0], "oops") == 0 ? SIMPMU_OOPS : SIMPMU_WARN, 0);
}

static const struct {
  const char* name;
  void (*run)(char** arguments);
  int least_arguments;
  const char* usage;
} kCommands[] = {
    {"run", run_steps, 2,
     "SECONDS KIND:MHZ:MICROSECONDS...\n"
     "      repeat these steps; MHZ sets the task's clock, unless it is 0. The kinds:\n"
     "      a, b  spin in func_a or func_b     s  sleep     r  rename itself over and over\n"
     "      f     fork children that exit      i  send the last CPU an IPI that takes so long\n"
     "      p     sleep, and preempt whatever runs on waking"},
    {"hold", run_hold, 2, "EVENT COUNT\n      hold so many pinned counters on each CPU"},
    {"count", run_count, 2, "EVENT SECONDS\n      count on this CPU, unpinned, as perf stat does"},
    {"sample", run_sample, 2, "CYCLES SECONDS\n      spin, with an NMI every so many cycles"},
    {"misbehave", run_misbehave, 1, "warn|oops\n      make the kernel do that"},
};

int main(int argc, char** argv) {
  enum { kCount = sizeof kCommands / sizeof *kCommands };
  for (int i = 0; i < kCount; i++) {
    if (argc < 2 + kCommands[i].least_arguments || strcmp(argv[1], kCommands[i].name) != 0)
      continue;
    const double started = start_report();
    kCommands[i].run(argv + 2);
    finish_report(started);
    return 0;
  }
  for (int i = 0; i < kCount; i++)
    fprintf(stderr, "  load %s %s\n", kCommands[i].name, kCommands[i].usage);
  return 2;
}
