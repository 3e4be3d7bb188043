#include "cli/excerpt.hpp"

#include <fmt/format.h>

#include <filesystem>

#include "base/error.hpp"
#include "cli/joined_runs.hpp"
#include "model/quantities.hpp"
#include "report/numbers.hpp"

namespace corebusy {
namespace {

std::ifstream open_recording(const std::string& path) {
  std::ifstream file(path == "-" ? "/dev/stdin" : path, std::ios::binary);
  const int code = errno;
  if (file) return file;
  throw Error(fmt::format("cannot open {}: {}; {}", path, error_text(code),
                          code == EACCES
                              ? "a recording belongs to whoever made it, so use sudo or chown"
                              : "make one with `corebusy record`"));
}

}  // namespace

// The time in the first segment's name is a moment later than the start of its first window.
uint64_t Excerpt::exact_start(const Segment& segment) {
  try {
    if (const std::optional<Window> first = File(segment.path).reader.next())
      return start_of(*first).unix_time_ns;
  } catch (const Error&) {
    // open_segment() reports it, if the segment is wanted.
  }
  return segment.start_unix_ns;
}

Excerpt::File::File(const std::string& path) : stream(open_recording(path)), reader(stream, path) {}

Excerpt::Excerpt(std::string path, std::string from, std::string to)
    : path_(std::move(path)), from_(std::move(from)), to_(std::move(to)) {
  std::error_code ignored;
  is_directory_ = path_ != "-" && std::filesystem::is_directory(path_, ignored);
  is_directory_ ? open_directory() : open_file();
}

void Excerpt::open_file() {
  file_ = std::make_unique<File>(path_);
  run_ = file_->reader.run();
  if (is_whole_file()) return;
  first_ = file_->reader.next();
  if (!first_) throw empty_error();
  start_unix_ns_ = start_of(*first_).unix_time_ns;
  find_end_ = [this]() -> std::optional<Instant> {
    if (!file_->reader.can_seek()) return std::nullopt;
    const std::optional<Window> last = File(path_).reader.last();
    return last ? std::optional(end_of(*last)) : std::nullopt;
  };
  range_ = TimeRange(from_, to_, start_of(*first_), find_end_);
  skip_to_start();
}

void Excerpt::open_directory() {
  const std::vector<Segment> all = list_segments(path_);
  if (all.empty()) {
    throw Error(
        fmt::format("{0} is a directory without segments; give a recording, or make some "
                    "with `corebusy record -o {0} --keep 24h`",
                    path_));
  }
  start_unix_ns_ = exact_start(all.front());
  find_end_ = [this, all]() -> std::optional<Instant> {
    for (auto segment = all.rbegin(); segment != all.rend(); ++segment) {
      try {
        if (const std::optional<Window> last = File(segment->path).reader.last())
          return instant_in_directory(last->unix_time_ns);
      } catch (const Error&) {
        return instant_in_directory(segment->start_unix_ns + segment->duration_ns);
      }
    }
    return instant_in_directory(start_unix_ns_);
  };
  range_ = TimeRange(from_, to_, instant_in_directory(start_unix_ns_), find_end_);
  choose_segments(all);
}

void Excerpt::choose_segments(const std::vector<Segment>& all) {
  for (size_t i = 0; i < all.size(); i++) {
    const uint64_t start_ns = all[i].start_unix_ns;
    const bool has_known_end = i + 1 < all.size() && all[i + 1].start_unix_ns >= start_ns;
    if (range_.ends_before(instant_in_directory(start_ns)) ||
        (has_known_end && range_.starts_after(instant_in_directory(all[i + 1].start_unix_ns)))) {
      continue;
    }
    const std::unique_ptr<File> file = open_segment(all[i]);
    if (!file) continue;
    if (unread_.empty()) run_ = file->reader.run();
    if (!join_run(run_, file->reader.run())) {
      throw Error(
          fmt::format("{0} cannot be added up, as its recorder was restarted at {1} with another "
                      "target or --sample-on; give --from {1} or --to {1}",
                      path_, utc_text(start_ns)));
    }
    unread_.push_back(all[i]);
  }
  if (unread_.empty()) throw empty_error();
}

std::unique_ptr<Excerpt::File> Excerpt::open_segment(const Segment& segment) {
  try {
    return std::make_unique<File>(segment.path);
  } catch (const Error& error) {
    if (access(segment.path.c_str(), R_OK) != 0 && errno != ENOENT) throw;
    if (segment.size > 0) remarks_.push_back(fmt::format("left out: {}", error.what()));
    return nullptr;
  }
}

// Each start of the recorder counts its own elapsed time, so a directory goes by the clock.
Instant Excerpt::instant_in_directory(uint64_t unix_time_ns) const {
  return {growth(unix_time_ns, start_unix_ns_), unix_time_ns};
}

void Excerpt::skip_to_start() {
  if (!range_.has_start()) return;
  file_->reader.skip_while([&](const Window& window) {
    return range_.starts_after(is_directory_ ? instant_in_directory(window.unix_time_ns)
                                             : end_of(window));
  });
}

std::optional<Window> Excerpt::next_in_directory() {
  while (file_ || !unread_.empty()) {
    if (!file_) {
      file_ = open_segment(unread_.front());
      unread_.pop_front();
      if (!file_) continue;
      skip_to_start();
    }
    try {
      if (std::optional<Window> window = file_->reader.next()) {
        fit_window(*window, file_->reader.run(), run_);
        continues_run_ = start_of(*window).elapsed_ns == recorder_elapsed_ns_;
        recorder_elapsed_ns_ = window->elapsed_ns;
        window->elapsed_ns = instant_in_directory(window->unix_time_ns).elapsed_ns;
        return window;
      }
    } catch (const Error& error) {
      // A power cut can damage one segment, which must not keep the others from being read.
      remarks_.push_back(fmt::format("the rest of a segment is left out: {}", error.what()));
    }
    file_.reset();
  }
  return std::nullopt;
}

void Excerpt::note_gap(Window& window) {
  // If the recorder counted on without a break, a gap under 1 s is a late reading of the time of
  // day.
  const uint64_t shortest_gap_ns = continues_run_ ? second_ns : 10'000'000;
  const uint64_t gap_start_ns = std::exchange(reached_unix_ns_, window.unix_time_ns);
  const uint64_t gap_ns = growth(start_of(window).unix_time_ns, gap_start_ns);
  if (!is_directory_ || !has_given_any_ || gap_ns < shortest_gap_ns) return;
  window.unavailable.push_back(
      {.subject = fmt::format("{} from {}", duration_text(gap_ns), utc_text(gap_start_ns)),
       .reason = "nothing was recorded, and that time is left out",
       .is_warning = true});
}

std::optional<Window> Excerpt::next_of_all() {
  if (first_) return std::exchange(first_, std::nullopt);
  return is_directory_ ? next_in_directory() : file_->reader.next();
}

std::optional<Window> Excerpt::next() {
  std::optional<Window> nearest;  // for a range too short to hold any window's middle
  while (!is_past_end_) {
    std::optional<Window> window = next_of_all();
    if (!window) break;
    // In a directory, a later segment can be earlier by the clock.
    is_past_end_ = !is_directory_ && range_.ends_before(end_of(*window));
    if (range_.includes(*window)) {
      note_gap(*window);
      has_given_any_ = true;
      return window;
    }
    if (range_.touches(*window)) nearest = std::move(window);
  }
  if (!std::exchange(has_given_any_, true)) {
    if (!nearest) throw empty_error();
    return nearest;
  }
  if (!is_directory_ && !is_past_end_ && !file_->reader.is_complete()) {
    remarks_.push_back(fmt::format(
        "{} was cut short or is still being written; this is all of its finished intervals",
        path_));
  }
  return std::nullopt;
}

Error Excerpt::empty_error() {
  if (!remarks_.empty()) return Error(remarks_.front());
  if (!find_end_ || (from_.empty() && to_.empty()))
    return Error(fmt::format("{} holds no finished interval; record for longer", path_));
  const std::optional<Instant> end = find_end_();
  return Error(fmt::format(
      "{} holds nothing in that time; it runs from {}{}, and `--by time` lists its intervals. A "
      "time "
      "that you give is local, unless it ends in Z for UTC",
      path_, utc_text(start_unix_ns_),
      end ? fmt::format(" to {} (+{})", utc_text(end->unix_time_ns), duration_text(end->elapsed_ns))
          : ""));
}

}  // namespace corebusy
