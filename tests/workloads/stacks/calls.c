// usage: calls SHAPE SECONDS [LIBRARY]
// Spends its time at the end of a known chain of calls. Build it with optimisation.
#define _GNU_SOURCE
#include <alloca.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

#ifdef __x86_64__
#define SAVED_REGISTERS "rbx", "r12", "r13", "r14", "r15"
#else
#define SAVED_REGISTERS "x19", "x20", "x21", "x22", "x30"
#endif

// Each use of `sink` after a call keeps that call from becoming a jump.
#define FUNCTION __attribute__((noipa)) void
volatile long sink;
static const char* library;

FUNCTION leaf(void) {
  for (int i = 0; i < 2000000; i++) sink += i;
}

FUNCTION caller(void) {
  leaf();
  sink++;
}

// Nearly all its instructions are prologue and epilogue.
FUNCTION brief(void) { __asm__ volatile("" ::: SAVED_REGISTERS, "memory"); }

FUNCTION prologues(void) {
  for (int i = 0; i < 100000; i++) brief();
  sink++;
}

FUNCTION vdso(void) {
  struct timespec time;
  for (int i = 0; i < 10000; i++) clock_gettime(CLOCK_MONOTONIC, &time);
}

FUNCTION system_calls(void) {
  static char bytes[1 << 18];
  const int zeros = open("/dev/zero", O_RDONLY);
  for (int i = 0; i < 30; i++) sink += read(zeros, bytes, sizeof(bytes));
  sink += close(zeros);
}

FUNCTION handler(int number) {
  caller();
  sink += number;
}

FUNCTION signals(void) {
  signal(SIGUSR1, handler);
  sink += raise(SIGUSR1);
}

static volatile sig_atomic_t was_handled;

FUNCTION timer_handler(int number) {
  caller();
  was_handled = number;
}

FUNCTION await_signal(void) {
  while (!was_handled) continue;
}

FUNCTION interruptions(void) {
  signal(SIGVTALRM, timer_handler);
  setitimer(ITIMER_VIRTUAL, &(struct itimerval){.it_value.tv_usec = 1}, NULL);
  await_signal();
  was_handled = 0;
}

// Each frame takes over 128 bytes.
FUNCTION descend(int depth) {
  volatile char room[128];
  room[0] = 1;
  depth > 1 ? descend(depth - 1) : caller();
  sink += room[0];
}

FUNCTION deep(void) {
  descend(512);
  sink++;
}

FUNCTION too_deep(void) {
  descend(1500);
  sink++;
}

// Most pages of this frame are never touched, and its size is known only at run time.
FUNCTION gaps(void) {
  volatile char* room = alloca(100000 + (sink & 16));
  room[0] = 1;
  caller();
  sink += room[0];
}

FUNCTION late_library(void) {
  void (*call_back)(void (*)(void)) = dlsym(dlopen(library, RTLD_NOW), "call_back");
  call_back(caller);
  sink++;
}

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &time);
  return time.tv_sec + time.tv_nsec / 1e9;
}

static double end;

__attribute__((noipa)) void* repeat(void* shape) {
  while (now() < end) ((void (*)(void))shape)();
  return NULL;
}

FUNCTION thread(void) {
  pthread_t other;
  pthread_create(&other, NULL, repeat, caller);
  pthread_join(other, NULL);
}

int main(int count, char** arguments) {
#define SHAPE(name) \
  { #name, name }
  const struct {
    const char* name;
    void (*run)(void);
  } shapes[] = {SHAPE(caller),  SHAPE(prologues),    SHAPE(vdso),         SHAPE(system_calls),
                SHAPE(signals), SHAPE(deep),         SHAPE(too_deep),     SHAPE(gaps),
                SHAPE(thread),  SHAPE(late_library), SHAPE(interruptions)};
  if (count < 3) return 2;
  end = now() + atof(arguments[2]);
  library = arguments[3];
  for (size_t i = 0; i < sizeof(shapes) / sizeof(*shapes); i++) {
    if (strcmp(shapes[i].name, arguments[1]) == 0) return repeat(shapes[i].run) != NULL;
  }
  return 2;
}
