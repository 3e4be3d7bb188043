// A flight recorder's directory. Each segment in it is a whole recording.
#pragma once

#include <deque>

#include "recording/writer.hpp"

namespace corebusy {

struct Segment {
  std::string path;
  uint64_t number = 0;  // gives the order, even if the clock was set back
  uint64_t start_unix_ns = 0;
  uint64_t duration_ns = 0;
  uint64_t size = 0;
};

// The regular files that have a segment's name, oldest first.
std::vector<Segment> list_segments(const std::string& directory);

// How much to keep. 0 sets no limit.
struct Retention {
  uint64_t ns = 0;  // of recorded time, so that an outage does not expire the segments before it
  uint64_t bytes = 0;
};

// Records without end, and deletes the oldest segments.
class SegmentWriter {
 public:
  // Makes the directory if need be. Throws an Error if another recorder uses it.
  SegmentWriter(std::string directory, const Run& run, Retention retention);

  // Of all segments.
  [[nodiscard]] uint64_t size() const { return kept_bytes_; }

  void append(const Window& window);
  void finish();

 private:
  void start_segment(uint64_t start_unix_ns);
  void count_growth(uint64_t duration_ns);
  [[nodiscard]] bool is_segment_full() const;
  void delete_oldest();

  std::string directory_;
  const Run& run_;
  Retention retention_;
  Fd lock_;
  std::deque<Segment> segments_;
  uint64_t next_number_ = 1;
  uint64_t kept_ns_ = 0;
  uint64_t kept_bytes_ = 0;
  std::optional<RecordingWriter> writer_;  // of the last segment, until that is full
};

}  // namespace corebusy
