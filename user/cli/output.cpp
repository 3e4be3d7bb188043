#include "cli/output.hpp"

#include <fcntl.h>
#include <sys/ioctl.h>

#include "base/error.hpp"
#include "base/worker.hpp"
#include "cli/messages.hpp"
#include "recording/writer.hpp"

namespace corebusy {
namespace {

Fd open_for_reports(const std::string& path) {
  refuse_to_overwrite_recording(path);
  if (Fd inherited = descriptor_behind(path)) return inherited;
  Fd file(open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC | O_NOCTTY, 0666));
  if (!file) throw system_error("cannot create " + path);
  return file;
}

Sink sink_for(const std::string& path, int usual_fd) {
  if (path.empty() && usual_fd == STDERR_FILENO) return {STDERR_FILENO, "standard error"};
  if (path.empty() || path == "-") return {STDOUT_FILENO, "standard output"};
  if (path == "/dev/null") return {open_for_reports(path), path};  // not worth a Worker
  return {result_aside(path, [path] { return open_for_reports(path); }), path};
}

}  // namespace

void refuse_to_overwrite_recording(const std::string& path) {
  if (is_recording(path))
    throw Error(path + " is a recording, which this would destroy; write to another file");
}

Output::Output(const std::string& path, int usual_fd)
    : sink_(sink_for(path, usual_fd)), standard_fd_(path.empty() ? usual_fd : -1) {}

size_t Output::screen_lines() const {
  winsize size{};
  return standard_fd_ >= 0 && is_terminal() && ioctl(standard_fd_, TIOCGWINSZ, &size) == 0
             ? size.ws_row
             : 0;
}

void Output::write(std::string_view text) {
  show_progress("");
  sink_.write(text);
}

}  // namespace corebusy
