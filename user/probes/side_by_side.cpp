#include "probes/side_by_side.hpp"

#include <pthread.h>
#include <sched.h>

#include <algorithm>
#include <atomic>
#include <exception>
#include <vector>

namespace corebusy {
namespace {

struct Jobs {
  size_t count;
  const std::function<void(size_t)>& run;
  std::atomic<size_t> next = 0;
  std::atomic_flag has_failed;
  std::exception_ptr failure;
};

void* work_through(void* shared) {
  Jobs& jobs = *static_cast<Jobs*>(shared);
  try {
    for (size_t job = 0; (job = jobs.next++) < jobs.count;) jobs.run(job);
  } catch (...) {
    if (!jobs.has_failed.test_and_set()) jobs.failure = std::current_exception();
  }
  return nullptr;
}

}  // namespace

// A new thread would often wait behind us on our own CPU, so the helpers start on the others.
void run_side_by_side(size_t count, const std::function<void(size_t job)>& run) {
  constexpr int most_helpers = 3;
  Jobs jobs{count, run};
  cpu_set_t allowed{};
  sched_getaffinity(0, sizeof(allowed), &allowed);
  cpu_set_t others = allowed;
  CPU_CLR(sched_getcpu(), &others);
  pthread_attr_t elsewhere;
  pthread_attr_init(&elsewhere);
  pthread_attr_setaffinity_np(&elsewhere, sizeof(others), &others);
  std::vector<pthread_t> helpers;
  for (pthread_t helper{}; std::ssize(helpers) < std::min<int>({CPU_COUNT(&others), most_helpers,
                                                                static_cast<int>(count / 3)}) &&
                           pthread_create(&helper, &elsewhere, work_through, &jobs) == 0;) {
    helpers.push_back(helper);
  }
  pthread_attr_destroy(&elsewhere);
  work_through(&jobs);
  // Where other work holds their CPUs, they can now have ours. A thread that has ended has TID 0,
  // which stands for us and so does no harm.
  for (const pthread_t helper : helpers) pthread_setaffinity_np(helper, sizeof(allowed), &allowed);
  for (const pthread_t helper : helpers) pthread_join(helper, nullptr);
  if (jobs.failure) std::rethrow_exception(jobs.failure);
}

}  // namespace corebusy
