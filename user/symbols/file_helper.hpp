#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>

#include "symbols/helper_process.hpp"

namespace corebusy {

// Runs jobs that touch file systems which may stall, each on a thread of a second process. Threads
// of our own would not do: one that waits for a FUSE server cannot be killed, and would keep us
// from exiting. The process is started by the first job, and holds none of our descriptors.
class FileHelper {
 public:
  using Job = Parcel (*)(std::string_view question);

  struct Errand {
    uint64_t device = 0;
    uint64_t asked_ns = 0;
    bool is_done = false;
    bool is_overdue = false;  // nobody waits for it again, but its answer may still come
    Parcel answer;            // empty if the job could not be run
  };
  using Ticket = std::shared_ptr<Errand>;

  FileHelper() = default;
  ~FileHelper() { stop(); }
  FileHelper(const FileHelper&) = delete;
  FileHelper& operator=(const FileHelper&) = delete;

  // Returns at once. `device` is the file system's, so that a dead one is not asked without end.
  Ticket ask(Job job, std::string_view question, uint64_t device);
  // Takes in the answers that have come.
  void receive();
  // False if the job has stalled.
  bool wait_for(Errand& errand);
  [[nodiscard]] size_t pending_on(uint64_t device) const;

 private:
  bool start();
  void stop();
  bool accepts(uint64_t device) const;

  HelperProcess process_;
  int starts_ = 0;
  uint64_t last_number_ = 0;
  std::map<uint64_t, Ticket> pending_;
  uint64_t used_cpu_ns_ = 0;
  uint64_t last_progress_ns_ = 0;
};

}  // namespace corebusy
