#include "base/sink.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <filesystem>

#include "base/io.hpp"
#include "base/patience.hpp"
#include "base/text.hpp"
#include "base/worker.hpp"

namespace corebusy {

Sink::Sink(int fd, std::string name) : fd_(fd), name_(std::move(name)) {
  const CachedStatus status = cached_status(fd);
  is_file_ = S_ISREG(status.mode) || S_ISBLK(status.mode);
  is_on_local_disk_ = status.is_on_local_disk;
}

Sink::Sink(Fd file, std::string name) : Sink(file.get(), std::move(name)) {
  owned_ = std::move(file);
}

// Closing a file can stall as a write can.
Sink::~Sink() {
  if (!owned_ || !is_file_) return;
  const int fd = owned_.release();
  try {
    if (!is_stalled_) run_aside(name_, [fd] { close(fd); });
  } catch (const std::exception& error) {
    write_to_stderr(std::string("corebusy: ") + error.what() + "\n");
  }
}

// isatty() on a file would reach its file system, which may be stalled.
bool Sink::is_terminal() const { return !is_file_ && isatty(fd_) != 0; }

void Sink::write(std::string_view bytes) {
  if (is_stalled_) throw stall_error(name_);
  try {
    const bool is_trusted = !owned_ && is_on_local_disk_ && !has_given_up_on_output();
    is_file_ && !is_trusted ? write_aside(bytes) : write_directly(bytes);
  } catch (const Error& error) {
    is_stalled_ = error.kind() == Error::Kind::Stalled;
    throw;
  }
}

// In pieces, so that a slow file system is seen to make progress.
void Sink::write_aside(std::string_view bytes) const {
  constexpr size_t piece_size = 128 << 10;
  for (size_t done = 0; done < bytes.size(); done += piece_size) {
    run_aside(name_, [fd = fd_, name = name_, piece = std::string(bytes.substr(done, piece_size))] {
      write_all(fd, piece, name);
    });
  }
}

// A signal interrupts a write to a pipe, socket or terminal, so those need no Worker.
void Sink::write_directly(std::string_view bytes) const {
  const Ticker ticker;
  for (Patience patience; !bytes.empty();) {
    if (const size_t written = write_some(fd_, bytes, name_); written > 0) {
      bytes.remove_prefix(written);
      patience = {};
    } else if (patience.is_spent()) {
      throw stall_error(name_);
    }
  }
}

void write_to_stderr(std::string_view text) noexcept {
  try {
    static Sink sink(STDERR_FILENO, "standard error");
    sink.write(text);
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
  }
}

Fd descriptor_behind(std::string path) {
  namespace fs = std::filesystem;
  constexpr int most_links = 40;
  std::error_code failure;
  fs::path link = std::move(path);
  for (int links = 0; links < most_links; links++) {
    const fs::path target = fs::read_symlink(link, failure);
    if (failure) break;
    const auto number = parse_number<int>(link.filename().native());
    if (number && fs::equivalent(link.parent_path(), "/proc/self/fd", failure))
      return Fd(fcntl(*number, F_DUPFD_CLOEXEC, 0));
    link = link.parent_path() / target;
  }
  return {};
}

}  // namespace corebusy
