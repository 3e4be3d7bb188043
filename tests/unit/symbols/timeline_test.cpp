#include "fixture.hpp"

namespace corebusy {
namespace {

class Timeline : public SymbolsTest {
 protected:
  void SetUp() override {
    assemble("a.so", "function in_a, 16");
    assemble("b.so", "function in_b, 16");
    code = code_address("a.so");
  }
  uint64_t code = 0;
};

TEST_F(Timeline, AnAddressMeansWhatWasMappedAtTheTime) {
  EXPECT_FALSE(symbolizer.on_map(gone_pid, mapping_of("a.so"), 10));
  EXPECT_FALSE(symbolizer.on_map(gone_pid, mapping_of("a.so"), 15));
  EXPECT_TRUE(symbolizer.on_map(gone_pid, mapping_of("b.so"), 20));
  EXPECT_TRUE(symbolizer.on_map(gone_pid, {.start = code + 4, .length = 4, .path = "//anon"}, 30));
  EXPECT_EQ(name(gone_pid, code, 9), "[unknown] [unknown]");
  EXPECT_EQ(name(gone_pid, code, 19), "a.so in_a");
  EXPECT_EQ(name(gone_pid, code + 4, 20), "b.so in_b");
  EXPECT_EQ(name(gone_pid, code + 3, 30), "b.so in_b");
  EXPECT_EQ(name(gone_pid, code + 4, 30), fmt::format("perf-{}.map {:#x}", gone_pid, code + 4));
  EXPECT_EQ(name(gone_pid, code + 8, 30), "b.so in_b");
}

TEST_F(Timeline, ForkInheritsWhileExecAndReuseStartAfresh) {
  const uint32_t child = gone_pid + 1;
  symbolizer.on_map(gone_pid, mapping_of("a.so"), 10);
  symbolizer.on_fork(gone_pid, child, 20);
  symbolizer.on_map(gone_pid, mapping_of("b.so"), 25);
  symbolizer.on_exec(child, 30);
  symbolizer.on_exit(child);
  symbolizer.on_fork(gone_pid, child, 50);
  symbolizer.forget_before(26);
  EXPECT_EQ(name(child, code, 29), "a.so in_a");
  EXPECT_EQ(name(child, code, 30), "[unknown] [unknown]");
  EXPECT_EQ(name(child, code, 50), "b.so in_b");
}

TEST_F(Timeline, ProcessIsForgottenOnlyOnceItsLastThreadHasGone) {
  write("threads.c", R"(
#include <pthread.h>
#include <stdio.h>
static void* worker(void* main_thread) {
  pthread_join((pthread_t)main_thread, 0);
  printf("%lx\n", (unsigned long)worker); fflush(stdout); getchar(); return 0;
}
int main(void) { pthread_t t; pthread_create(&t, 0, worker, (void*)pthread_self()); pthread_exit(0); }
)");
  run("gcc -pthread threads.c -o threads");
  Child child("./threads");
  symbolizer.watch(child.pid);
  symbolizer.on_exit(child.pid);
  symbolizer.forget_before(clock_ns());
  symbolizer.forget_before(clock_ns());
  child.finish();
  symbolizer.forget_before(clock_ns());
  EXPECT_EQ(name(child.pid, child.address), "threads worker");
  symbolizer.forget_before(clock_ns());
  EXPECT_EQ(name(child.pid, child.address), "[unknown] [unknown]");
}

TEST_F(Timeline, LostEventsAreMadeUpFromProc) {
  build("app", "hot");
  const Child child("./app");
  symbolizer.on_exec(child.pid, 10);
  EXPECT_EQ(name(child.pid, child.address), "[unknown] [unknown]");
  symbolizer.on_events_lost(20);
  EXPECT_EQ(name(child.pid, child.address, 15), "app hot");
}

}  // namespace
}  // namespace corebusy
