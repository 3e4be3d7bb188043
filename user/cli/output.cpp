#include "cli/output.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <cstdio>
#include <cstdlib>

#include "base/error.hpp"
#include "base/io.hpp"
#include "cli/messages.hpp"
#include "recording/writer.hpp"

namespace corebusy {

void refuse_to_overwrite_recording(const std::string& path) {
  if (is_recording(path))
    throw Error(path + " is a recording, which this would destroy; write to another file");
}

Output::Output(const std::string& path, int usual_fd)
    : fd_(path == "-" ? STDOUT_FILENO : usual_fd),
      name_(fd_ == STDOUT_FILENO ? "standard output" : "standard error") {
  if (path.empty() || path == "-") return;
  refuse_to_overwrite_recording(path);
  file_ = Fd(open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666));
  if (!file_) throw system_error("cannot create " + path);
  fd_ = file_.get();
  name_ = path;
}

void Output::write(std::string_view text) const {
  show_progress("");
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
