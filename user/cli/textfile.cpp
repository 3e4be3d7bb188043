#include "cli/textfile.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include <cstdlib>

#include "base/clock.hpp"
#include "base/io.hpp"
#include "base/patience.hpp"
#include "cli/messages.hpp"
#include "cli/output.hpp"

namespace corebusy {
namespace {

void require_replaceable(const std::string& path) {
  struct stat existing {};
  if (path == "-" || (lstat(path.c_str(), &existing) == 0 && !S_ISREG(existing.st_mode))) {
    throw Error(fmt::format(
        "--textfile replaces a regular file, which {} is not; give one named like corebusy.prom",
        path));
  }
  refuse_to_overwrite_recording(path);
}

void replace_file(const std::string& path, std::string_view content) {
  std::string temporary = path + ".XXXXXX";  // not *.prom, so node_exporter passes over it
  Fd file(mkostemp(temporary.data(), O_CLOEXEC));
  if (!file) throw system_error("cannot create a file beside " + path);
  try {
    write_all(file.get(), content, path);
    // Over NFS, a full disk may show only when the file is closed.
    if (fchmod(file.get(), 0644) != 0 || close(file.release()) != 0 ||
        rename(temporary.c_str(), path.c_str()) != 0) {
      throw system_error("cannot replace " + path);
    }
  } catch (const Error&) {
    unlink(temporary.c_str());
    throw;
  }
}

}  // namespace

Textfile::Textfile(std::string path) : path_(std::move(path)) {}

void Textfile::write(std::string metrics) {
  constexpr uint64_t usual_write_ns = 20'000'000;
  const bool is_first = started_ns_ == 0;
  if (std::exchange(skipped_, std::nullopt)) dropped_++;
  if (worker_.backlog() > 0) {
    skipped_ = std::move(metrics);
  } else {
    take_outcome();
    start_write(std::move(metrics));
    if (worker_.wait_for(is_first ? second_ns : usual_write_ns)) {
      if (is_first && !failure_->empty()) throw Error(*failure_);
      take_outcome();
    }
  }
  if (failure_ && clock_ns() - started_ns_ >= second_ns)
    become_stale(fmt::format("writing {} has stalled", path_));
  if (is_first && !path_.ends_with(".prom"))
    say("node_exporter reads only files whose names end in .prom");
}

bool Textfile::finish() {
  while (worker_.wait()) {
    take_outcome();
    if (!skipped_) return !is_stale_;
    start_write(std::move(*skipped_));
    skipped_.reset();
  }
  say(stall_error(path_).what());
  return false;
}

void Textfile::start_write(std::string metrics) {
  started_ns_ = clock_ns();
  failure_ = std::make_shared<std::string>();
  worker_.post(
      [path = path_, is_ours = was_written_, failure = failure_, content = std::move(metrics)] {
        try {
          if (!is_ours) require_replaceable(path);
          replace_file(path, content);
        } catch (const std::exception& error) {
          *failure = error.what();
        }
      });
}

void Textfile::take_outcome() {
  const auto failure = std::exchange(failure_, nullptr);
  if (!failure) return;
  if (failure->empty()) {
    was_written_ = true;
    if (std::exchange(is_stale_, false)) say(path_ + " is up to date again");
  } else {
    dropped_++;
    become_stale(*failure);
  }
}

void Textfile::become_stale(const std::string& reason) {
  if (!std::exchange(is_stale_, true))
    say(reason + "; the textfile keeps its last content until a write works");
}

}  // namespace corebusy
