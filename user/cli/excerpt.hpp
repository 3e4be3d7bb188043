#pragma once

#include <fstream>

#include "cli/time_range.hpp"
#include "recording/reader.hpp"
#include "recording/segments.hpp"

namespace corebusy {

// The windows between --from and --to, of a recording or of a flight recorder's directory.
// What lies outside is skipped without being read.
class Excerpt {
 public:
  Excerpt(std::string path, std::string from, std::string to);

  // For a directory, what the runs of all chosen segments have in common.
  [[nodiscard]] const Run& run() const { return run_; }
  [[nodiscard]] bool is_directory() const { return is_directory_; }
  [[nodiscard]] bool is_whole_file() const {
    return !is_directory_ && from_.empty() && to_.empty();
  }

  // Nothing at the end. Throws an Error if there is no window at all.
  std::optional<Window> next();
  // After the end: what the reader should know about the recording.
  [[nodiscard]] const std::vector<std::string>& remarks() const { return remarks_; }

 private:
  struct File {
    explicit File(const std::string& path);

    std::ifstream stream;
    RecordingReader reader;
  };

  static uint64_t exact_start(const Segment& segment);
  void open_file();
  void open_directory();
  void choose_segments(const std::vector<Segment>& all);
  // Null if the segment has been deleted since, or does not open.
  std::unique_ptr<File> open_segment(const Segment& segment);
  std::optional<Window> next_in_directory();
  std::optional<Window> next_of_all();
  void skip_to_start();
  void note_gap(Window& window);
  [[nodiscard]] Instant instant_in_directory(uint64_t unix_time_ns) const;
  [[nodiscard]] Error empty_error();

  std::string path_;
  std::string from_;
  std::string to_;
  bool is_directory_ = false;
  Run run_;
  TimeRange range_;
  std::unique_ptr<File> file_;
  std::optional<Window> first_;  // read ahead, for the time at which a file starts
  std::deque<Segment> unread_;
  TimeRange::FindEnd find_end_;
  uint64_t start_unix_ns_ = 0;
  uint64_t reached_unix_ns_ = 0;      // the end of the last window given
  uint64_t recorder_elapsed_ns_ = 0;  // of the last window read, by its own run's count
  bool continues_run_ = false;        // that window began where the one before it ended
  bool is_past_end_ = false;
  bool has_given_any_ = false;
  std::vector<std::string> remarks_;
};

}  // namespace corebusy
