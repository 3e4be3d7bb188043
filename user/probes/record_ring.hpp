#pragma once

#include <deque>
#include <functional>
#include <mutex>
#include <string>

#include "bpf/shared.h"

struct perf_buffer;
struct ring_buffer;

namespace corebusy {

// Takes one of the rare, large or optional records that do not fit a sum. `size` includes the
// header, and may include padding.
using RecordReader = std::function<void(const cb_record_header& record, size_t size)>;

// The ring that all CPUs share.
class NoticeRing {
 public:
  NoticeRing(int map_fd, RecordReader reader);
  NoticeRing(const NoticeRing&) = delete;
  NoticeRing& operator=(const NoticeRing&) = delete;
  ~NoticeRing();

  void drain();

 private:
  RecordReader reader_;
  ring_buffer* ring_;
};

// The sampler's ring on one CPU.
class SampleRing {
 public:
  // Stays closed if the CPU is offline. `bytes` is a power of two, and is cut to what the limit on
  // locked memory allows.
  SampleRing(int map_fd, int cpu, size_t bytes, RecordReader reader);
  SampleRing(const SampleRing&) = delete;
  SampleRing& operator=(const SampleRing&) = delete;
  ~SampleRing();

  // Readable when it is a quarter full; -1 if it is closed.
  [[nodiscard]] int fd() const;
  // True well before it is readable.
  [[nodiscard]] bool is_filling() const;
  void drain();
  // Makes room in the ring while its reader is busy, and may be called from another thread.
  void set_aside(size_t most_bytes);

 private:
  [[nodiscard]] size_t bytes_in_ring() const;
  // Appends a batch of records to those set aside. The lock is held.
  void take_batch();

  RecordReader reader_;
  size_t ring_bytes_ = 0;
  mutable std::mutex mutex_;
  std::deque<std::string> batches_;  // of whole perf records
  size_t bytes_aside_ = 0;
  perf_buffer* ring_;
};

}  // namespace corebusy
