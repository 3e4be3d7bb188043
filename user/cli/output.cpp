#include "cli/output.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>

#include <climits>
#include <csignal>
#include <cstdio>
#include <cstdlib>

#include "base/error.hpp"
#include "base/io.hpp"
#include "cli/messages.hpp"
#include "recording/writer.hpp"

namespace corebusy {

namespace {

bool is_asked_to_end() {
  sigset_t pending;
  sigpending(&pending);
  return sigismember(&pending, SIGINT) == 1 || sigismember(&pending, SIGTERM) == 1;
}

// A FIFO opens only once it has a reader.
Fd open_for_writing(const std::string& path) {
  for (;;) {
    Fd file(open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC | O_NONBLOCK, 0666));
    if (file) return file;
    const int code = errno;
    struct stat status {};
    if (code != ENXIO || stat(path.c_str(), &status) != 0 || !S_ISFIFO(status.st_mode) ||
        is_asked_to_end()) {
      throw system_error("cannot create " + path, code);
    }
    usleep(10'000);
  }
}

}  // namespace

void refuse_to_overwrite_recording(const std::string& path) {
  if (is_recording(path))
    throw Error(path + " is a recording, which this would destroy; write to another file");
}

Output::Output(const std::string& path, int usual_fd)
    : fd_(path == "-" ? STDOUT_FILENO : usual_fd),
      name_(fd_ == STDOUT_FILENO ? "standard output" : "standard error") {
  if (!path.empty() && path != "-") {
    refuse_to_overwrite_recording(path);
    file_ = open_for_writing(path);
    fd_ = file_.get();
    name_ = path;
  }
  struct stat status {};
  is_pipe_ = fstat(fd_, &status) == 0 && (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode));
}

void Output::write(std::string_view text) const {
  show_progress("");
  // Signals are blocked, so a write that waits for a stalled reader could never be ended.
  while (is_pipe_ && !text.empty()) {
    pollfd writable{.fd = fd_, .events = POLLOUT};
    if (poll(&writable, 1, 1000) > 0) {
      const std::string_view piece = text.substr(0, PIPE_BUF);
      write_all(fd_, piece, name_);
      text.remove_prefix(piece.size());
    } else if (is_asked_to_end()) {
      throw Error("stopped with a report unwritten, as nothing reads " + name_);
    }
  }
  write_all(fd_, text, name_);
}

void replace_file(const std::string& path, std::string_view content) {
  std::string temporary = path + ".XXXXXX";  // not *.prom, so node_exporter passes over it
  const Fd file(mkostemp(temporary.data(), O_CLOEXEC));
  if (!file) throw system_error("cannot create a file beside " + path);
  try {
    write_all(file.get(), content, path);
    if (fchmod(file.get(), 0644) != 0 || rename(temporary.c_str(), path.c_str()) != 0) {
      throw system_error("cannot replace " + path);
    }
  } catch (const Error&) {
    unlink(temporary.c_str());
    throw;
  }
}

}  // namespace corebusy
