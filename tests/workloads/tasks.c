// Workloads of many threads or processes.
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "workload.h"

static void* spin_thread(void* unused) {
  spin_until_cpu_time(option("each"));
  return unused;
}

static void run_threads_of(void* (*body)(void*), double gap_seconds) {
  int count = (int)option("count");
  pthread_t* threads = calloc(count, sizeof *threads);
  pthread_attr_t small;
  CHECK(threads && pthread_attr_init(&small) == 0 &&
        pthread_attr_setstacksize(&small, 1 << 17) == 0);
  CHECK(pthread_attr_setguardsize(&small, 0) == 0);  // each guard would take a mapping of its own
  for (int i = 0; i < count; i++) {
    CHECK(pthread_create(&threads[i], &small, body, NULL) == 0);
    if (gap_seconds > 0) sleep_until(now() + gap_seconds);
  }
  for (int i = 0; i < count; i++) CHECK(pthread_join(threads[i], NULL) == 0);
  free(threads);
  field("count", count);
}

void run_threads(void) { run_threads_of(spin_thread, 0); }

static pthread_barrier_t all_are_born;

static void* spin_once_all_are_born(void* unused) {
  pthread_barrier_wait(&all_are_born);
  return spin_thread(unused);
}

void run_crowd(void) {
  CHECK(pthread_barrier_init(&all_are_born, NULL, (unsigned)option("count")) == 0);
  run_threads_of(spin_once_all_are_born, 0);
}

// poll allows its timer a slack of a thousandth of the wait, so any interrupt in that time ends it.
static void* poll_and_work(void* unused) {
  const double each = option("each");
  const int period_ms = (int)(option("period") * 1000);
  for (const double end = now() + option("seconds"); now() < end;) {
    poll(NULL, 0, period_ms);
    for (const double done = now() + each; now() < done;) hot();
  }
  return unused;
}

void run_pollers(void) { run_threads_of(poll_and_work, option("period") / option("count") * 0.9); }

void run_vforks(void) {
  sleep_until(now() + option("pause"));
  long count = 0;
  for (const double end = now() + option("seconds"); now() < end; count++) {
    // NOLINTNEXTLINE(clang-analyzer-security.insecureAPI.vfork)
    pid_t child = vfork();
    if (child == 0) _exit(0);
    CHECK(child > 0 && waitpid(child, NULL, 0) == child);
  }
  field("count", (double)count);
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
