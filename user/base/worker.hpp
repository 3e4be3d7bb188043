// Runs the calls that a stalled file system can hold for ever, away from the main thread.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string_view>
#include <thread>

namespace corebusy {

// Runs jobs in order, on a thread that starts with the first job. If a job is still running, the
// destructor abandons that thread instead of waiting for it.
class Worker {
 public:
  Worker();
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;
  ~Worker();

  // A job may outlive its caller, so it must own all that it uses. It must not throw.
  void post(std::function<void()> job);
  // The jobs that have not finished.
  [[nodiscard]] size_t backlog() const;
  // Both return true if all jobs have finished. wait() gives up when its Patience is spent.
  bool wait_for(uint64_t limit_ns) const;
  bool wait() const;

 private:
  struct Queue;

  void start();

  std::shared_ptr<Queue> queue_;
  std::thread thread_;
};

// Runs `job` in a shared Worker and waits for it. Throws what the job throws, or the stall_error()
// of `destination`. As with post(), the job must own all that it uses.
void run_aside(std::string_view destination, std::function<void()> job);

template <typename Job>
auto result_aside(std::string_view destination, Job job) {
  const auto result = std::make_shared<std::optional<decltype(job())>>();
  run_aside(destination, [result, job = std::move(job)] { result->emplace(job()); });
  return std::move(*result).value();  // NOLINT(bugprone-unchecked-optional-access)
}

// The CPU time of all workers' finished jobs, which our own process clock leaves out.
uint64_t workers_cpu_ns();

// If a busy Worker was abandoned, ends the process without closing any file, as that could stall
// too.
void exit_if_worker_is_stuck(int status);

}  // namespace corebusy
