#include "base/worker.hpp"

#include <poll.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <condition_variable>
#include <csignal>
#include <deque>
#include <mutex>
#include <system_error>

#include "base/clock.hpp"
#include "base/io.hpp"
#include "base/patience.hpp"
#include "base/text.hpp"

namespace corebusy {
namespace {

std::atomic<uint64_t> cpu_ns_of_workers;
bool is_any_left_behind = false;

}  // namespace

struct Worker::Queue {
  std::mutex mutex;
  std::condition_variable changed;
  std::deque<std::function<void()>> jobs;  // the first is the one that runs
  bool is_closed = false;
  const pid_t owner = getpid();

  void serve(bool is_own_process) {
    uint64_t counted_ns = 0;
    std::unique_lock lock(mutex);
    for (;;) {
      changed.wait(lock, [&] { return is_closed || !jobs.empty(); });
      if (is_closed) return;
      std::function<void()> job = std::move(jobs.front());
      lock.unlock();
      std::exchange(job, nullptr)();
      if (is_own_process) {
        const uint64_t before_ns = std::exchange(counted_ns, clock_ns(CLOCK_THREAD_CPUTIME_ID));
        cpu_ns_of_workers += counted_ns - before_ns;
      }
      lock.lock();
      jobs.pop_front();
      lock.unlock();
      changed.notify_all();
      lock.lock();
    }
  }

  // Not even SIGKILL ends a call into a hung FUSE server or a frozen file system, and a process
  // cannot end before all of its threads. So the jobs run in a process of their own that shares
  // our memory and descriptors. It borrows the stack and the thread-local storage of the calling
  // thread, which does nothing but wait for it.
  void serve_in_own_process() {
    const auto entry = [](void* self) {
      prctl(PR_SET_PDEATHSIG, SIGKILL);
      prctl(PR_SET_NAME, "corebusy-write");
      auto* queue = static_cast<Queue*>(self);
      if (getppid() == queue->owner) queue->serve(true);
      return 0;
    };
    alignas(16) std::array<char, 256 << 10> stack;
    const pid_t pid = clone(entry, stack.end(), CLONE_VM | CLONE_FILES | CLONE_FS, this);
    if (pid < 0) return serve(false);
    int outcome = 0;
    syscall(SYS_wait4, pid, &outcome, __WALL, nullptr);
    // A killed worker process may have held a lock in our shared memory, so we must die with it.
    if (WIFSIGNALED(outcome)) kill(owner, SIGKILL);
    if (outcome != 0) _exit(WEXITSTATUS(outcome));
  }
};

Worker::Worker() : queue_(std::make_shared<Queue>()) {}

Worker::~Worker() {
  if (!thread_.joinable()) return;
  std::unique_lock lock(queue_->mutex);
  queue_->is_closed = true;
  const bool is_busy = !queue_->jobs.empty();
  lock.unlock();
  queue_->changed.notify_all();
  is_any_left_behind |= is_busy;
  is_busy ? thread_.detach() : thread_.join();
}

void Worker::start() {
  sigset_t all;
  sigset_t usual;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &usual);
  try {
    thread_ = std::thread([queue = queue_] { queue->serve_in_own_process(); });
  } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): see post()
  }
  pthread_sigmask(SIG_SETMASK, &usual, nullptr);
}

void Worker::post(std::function<void()> job) {
  if (!thread_.joinable()) start();
  // No thread could be started, as in a fork storm. Running the job here risks a stall, but gets
  // the report out.
  if (!thread_.joinable()) return job();
  std::unique_lock lock(queue_->mutex);
  queue_->jobs.push_back(std::move(job));
  lock.unlock();
  queue_->changed.notify_all();
}

size_t Worker::backlog() const {
  const std::lock_guard lock(queue_->mutex);
  return queue_->jobs.size();
}

bool Worker::wait_for(uint64_t limit_ns) const {
  std::unique_lock lock(queue_->mutex);
  return queue_->changed.wait_for(lock, std::chrono::nanoseconds(limit_ns),
                                  [&] { return queue_->jobs.empty(); });
}

bool Worker::wait() const {
  Patience patience;
  for (size_t left = backlog(); !wait_for(patience_tick_ns);) {
    if (const size_t before = std::exchange(left, backlog()); left < before) patience = {};
    if (patience.is_spent()) return false;
  }
  return true;
}

void run_aside(std::string_view destination, std::function<void()> job) {
  static std::optional<Worker> shared;
  Worker& worker = shared ? *shared : shared.emplace();
  const auto failure = std::make_shared<std::exception_ptr>();
  worker.post([failure, job = std::move(job)] {
    try {
      job();
    } catch (...) {
      *failure = std::current_exception();
    }
  });
  if (!worker.wait()) {
    shared.reset();
    is_any_left_behind = true;  // even if the job has just finished, closing its file could stall
    throw stall_error(destination);
  }
  if (*failure) std::rethrow_exception(*failure);
}

uint64_t workers_cpu_ns() { return cpu_ns_of_workers; }

void exit_if_worker_is_stuck(int status) {
  if (!is_any_left_behind) return;
  // Readers of our pipes must not have to wait for the worker, which shares the descriptors.
  for (const std::string& name : list_directory("/proc/self/fd")) {
    const int fd = parse_number<int>(name).value_or(-1);
    if (!S_ISREG(cached_status(fd).mode)) close(fd);
  }
  // The last process that shares the descriptors closes the files, and that can stall. So a clone
  // is made that outlives us and does the closing.
  const int ourselves = syscall(SYS_pidfd_open, getpid(), 0);
  if (ourselves >= 0 && syscall(SYS_clone, CLONE_FILES, 0, 0, 0, 0) == 0) {
    pollfd ended{.fd = ourselves, .events = POLLIN};
    poll(&ended, 1, -1);
  }
  _exit(status);
}

}  // namespace corebusy
