// Workloads of many threads or processes.
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "workload.h"

static void* spin_thread(void* unused) {
  spin_until_cpu_time(option("each"));
  return unused;
}

void run_threads(void) {
  int count = (int)option("count");
  pthread_t* threads = calloc(count, sizeof *threads);
  CHECK(threads);
  for (int i = 0; i < count; i++) CHECK(pthread_create(&threads[i], NULL, spin_thread, NULL) == 0);
  for (int i = 0; i < count; i++) CHECK(pthread_join(threads[i], NULL) == 0);
  free(threads);
  field("count", count);
}

static void run_children_in_turn(void (*body)(void)) {
  int count = (int)option("count");
  double seconds = 0;
  for (int i = 0; i < count; i++) {
    pid_t child = fork();
    CHECK(child >= 0);
    if (child == 0) {
      body();
      _exit(0);
    }
    int status;
    struct rusage used;
    CHECK(wait4(child, &status, 0, &used) == child && status == 0);
    seconds += timeval_seconds(used.ru_utime) + timeval_seconds(used.ru_stime);
  }
  field("count", count);
  field("children_cpu_s", seconds);
}

static void spin_child(void) { spin_until_cpu_time(option("each")); }

static void exec_child(void) {
  dup2(open("/dev/null", O_WRONLY), STDOUT_FILENO);
  execl("/proc/self/exe", "workload", "sleep", "seconds=0", NULL);
  _exit(127);
}

void run_children(void) { run_children_in_turn(spin_child); }

void run_execs(void) { run_children_in_turn(exec_child); }

void run_sleepers(void) {
  int count = (int)option("count");
  // The children sleep on a pipe, so they end however their parent does.
  int lifeline[2];
  CHECK(pipe(lifeline) == 0);
  for (int i = 0; i < count; i++) {
    pid_t child = fork();
    CHECK(child >= 0);
    if (child > 0) continue;
    char byte;
    close(lifeline[1]);
    _exit((int)read(lifeline[0], &byte, 1));
  }
  signal_ready();
  sleep_until(now() + option("seconds"));
  close(lifeline[1]);
  while (wait(NULL) > 0) continue;
  field("count", count);
}
