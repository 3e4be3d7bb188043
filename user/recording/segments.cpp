#include "recording/segments.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <algorithm>
#include <filesystem>

#include "base/clock.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "base/worker.hpp"

namespace corebusy {
namespace {

constexpr uint64_t millisecond_ns = 1'000'000;

std::string segment_name(uint64_t number, uint64_t start_unix_ns) {
  return fmt::format("segment-{:08}-{}.data", number, start_unix_ns / millisecond_ns);
}

std::optional<Segment> segment_at(const std::filesystem::path& path) {
  const std::string name = path.filename();
  const std::vector<std::string_view> parts = split(name, "-.");
  if (parts.size() != 4) return std::nullopt;
  Segment segment{.path = path,
                  .number = parse_number<uint64_t>(parts[1]).value_or(0),
                  .start_unix_ns = parse_number<uint64_t>(parts[2]).value_or(0) * millisecond_ns};
  struct stat status {};
  if (name != segment_name(segment.number, segment.start_unix_ns) ||
      lstat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) {
    return std::nullopt;
  }
  const uint64_t written_ns = status.st_mtim.tv_sec * second_ns + status.st_mtim.tv_nsec;
  segment.duration_ns = growth(written_ns, segment.start_unix_ns);
  segment.size = status.st_size;
  return segment;
}

Fd lock_directory(const std::string& path) {
  if (mkdir(path.c_str(), 0700) != 0 && errno != EEXIST)
    throw system_error("cannot create " + path);
  Fd directory(open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (!directory && errno == ENOTDIR)
    throw Error(path + " is a file; with --keep or --keep-size, -o names a directory");
  if (!directory) throw system_error("cannot open " + path);
  if (flock(directory.get(), LOCK_EX | LOCK_NB) == 0) return directory;
  if (errno != EWOULDBLOCK) throw system_error("cannot lock " + path);
  throw Error(fmt::format("another corebusy records into {}; stop it, or give another -o", path));
}

}  // namespace

std::vector<Segment> list_segments(const std::string& directory) {
  std::error_code failure;
  const std::filesystem::directory_iterator entries(directory, failure);
  if (failure) throw system_error("cannot list " + directory, failure.value());
  std::vector<Segment> segments;
  for (const auto& entry : entries) {
    if (auto segment = segment_at(entry.path())) segments.push_back(std::move(*segment));
  }
  std::ranges::sort(segments, {}, &Segment::number);
  // Durations come from modification times, which copying a segment makes later. So each is capped
  // at the start of the next segment.
  for (size_t i = 1; i < segments.size(); i++) {
    Segment& earlier = segments[i - 1];
    earlier.duration_ns =
        std::min(earlier.duration_ns, growth(segments[i].start_unix_ns, earlier.start_unix_ns));
  }
  return segments;
}

SegmentWriter::SegmentWriter(std::string directory, const Run& run, Retention retention)
    : directory_(std::move(directory)),
      run_(run),
      retention_(retention),
      lock_(result_aside(directory_, [path = directory_] { return lock_directory(path); })) {
  for (Segment& segment :
       result_aside(directory_, [path = directory_] { return list_segments(path); })) {
    next_number_ = segment.number + 1;
    // A file that is not a recording is never deleted, unless it is empty, as after kill -9 or on a
    // full disk.
    if (segment.size > 0 &&
        !result_aside(directory_, [path = segment.path] { return is_recording(path); })) {
      continue;
    }
    kept_ns_ += segment.duration_ns;
    kept_bytes_ += segment.size;
    segments_.push_back(std::move(segment));
  }
  delete_oldest();  // so that a lower limit makes room on a full disk
  start_segment(clock_ns(CLOCK_REALTIME));
}

void SegmentWriter::start_segment(uint64_t start_unix_ns) {
  const uint64_t number = next_number_++;
  const std::string path = std::filesystem::path(directory_) / segment_name(number, start_unix_ns);
  writer_.emplace(path, run_);
  segments_.push_back({.path = path, .number = number, .start_unix_ns = start_unix_ns});
}

void SegmentWriter::append(const Window& window) {
  if (!writer_) start_segment(growth(window.unix_time_ns, window.duration_ns));
  if (writer_) writer_->append(window);
  count_growth(window.duration_ns);
  if (is_segment_full()) finish();
  delete_oldest();
}

void SegmentWriter::finish() {
  if (!writer_) return;
  writer_->finish();
  count_growth(0);
  writer_.reset();
}

void SegmentWriter::count_growth(uint64_t duration_ns) {
  Segment& segment = segments_.back();
  segment.duration_ns += duration_ns;
  kept_ns_ += duration_ns;
  if (writer_) kept_bytes_ += writer_->size() - std::exchange(segment.size, writer_->size());
}

// A segment is deleted whole, so it must be a small part of what is kept.
bool SegmentWriter::is_segment_full() const {
  constexpr uint64_t parts = 16;
  constexpr uint64_t longest_ns = 3600 * second_ns;
  const Segment& segment = segments_.back();
  return segment.duration_ns >= longest_ns ||
         (retention_.ns > 0 && segment.duration_ns >= retention_.ns / parts) ||
         (retention_.bytes > 0 && segment.size >= retention_.bytes / parts);
}

void SegmentWriter::delete_oldest() {
  while (segments_.size() > 1) {
    const Segment& oldest = segments_.front();
    const bool is_old = retention_.ns > 0 && kept_ns_ - oldest.duration_ns >= retention_.ns;
    if (!is_old && (retention_.bytes == 0 || kept_bytes_ <= retention_.bytes)) return;
    run_aside(directory_, [path = oldest.path] {
      if (unlink(path.c_str()) != 0 && errno != ENOENT) throw system_error("cannot delete " + path);
    });
    kept_ns_ -= oldest.duration_ns;
    kept_bytes_ -= oldest.size;
    segments_.pop_front();
  }
}

}  // namespace corebusy
