#include "recording/writer.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <zstd.h>

#include "base/error.hpp"
#include "base/io.hpp"
#include "base/owned.hpp"
#include "recording/codec.hpp"
#include "recording/layout.hpp"

namespace corebusy {
namespace {

// Such a name is a link to a file that is open already, and must never be renamed.
bool is_descriptor_path(std::string_view path) {
  return path.starts_with("/dev/std") || path.starts_with("/dev/fd/") || path.starts_with("/proc/");
}

std::string move_aside(const std::string& path) {
  for (int number = 1;; number++) {
    std::string target = number == 1 ? path + ".old" : fmt::format("{}.old.{}", path, number);
    struct stat existing {};
    if (lstat(target.c_str(), &existing) == 0) continue;
    if (rename(path.c_str(), target.c_str()) == 0) return target;
    throw system_error(fmt::format("cannot move the existing {} aside", path));
  }
}

std::string compress(std::string_view bytes) {
  const Owned<ZSTD_CCtx, ZSTD_freeCCtx> context(ZSTD_createCCtx());
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_checksumFlag, 1);
  std::string packed(ZSTD_compressBound(bytes.size()), '\0');
  const size_t size =
      ZSTD_compress2(context.get(), packed.data(), packed.size(), bytes.data(), bytes.size());
  if (ZSTD_isError(size) != 0)
    throw Error(fmt::format("cannot compress: {}", ZSTD_getErrorName(size)));
  packed.resize(size);
  return packed;
}

}  // namespace

RecordingWriter::RecordingWriter(std::string path, const Run& run) : path_(std::move(path)) {
  open();
  write(std::string(recording_magic).append(CheckedNumber::of(recording_version).bytes()));
  write_frame(encode_entry(Entry{.run = run}));
}

void RecordingWriter::open() {
  struct stat existing {};
  if (path_ == "-") {
    if (isatty(STDOUT_FILENO) != 0)
      throw usage_error("a recording is not text; redirect it, or give -o FILE");
    file_ = Fd(fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0));
  } else if (stat(path_.c_str(), &existing) == 0 &&
             (!S_ISREG(existing.st_mode) || is_descriptor_path(path_))) {
    file_ = Fd(::open(path_.c_str(), O_WRONLY | O_CLOEXEC));
  } else {
    if (lstat(path_.c_str(), &existing) == 0) moved_to_ = move_aside(path_);
    file_ = Fd(::open(path_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
    was_created_ = static_cast<bool>(file_);
  }
  if (!file_) throw system_error("cannot create " + path_);
}

void RecordingWriter::append(const Window& window) { write_frame(encode_entry(window)); }
void RecordingWriter::finish() { write_frame(encode_entry(Entry{.is_end = true})); }

void RecordingWriter::abandon() {
  if (was_created_) unlink(path_.c_str());
  if (!moved_to_.empty() && rename(moved_to_.c_str(), path_.c_str()) != 0) {
    throw system_error(fmt::format("cannot move {} back to {}", moved_to_, path_));
  }
}

void RecordingWriter::write(std::string_view bytes) {
  write_all(file_.get(), bytes, path_);
  size_ += bytes.size();
}

void RecordingWriter::write_frame(const std::string& bytes) {
  if (bytes.size() > most_frame_bytes)
    throw Error("one interval is too large to record; shorten it with -I");
  const std::string packed = compress(bytes);
  write(std::string(CheckedNumber::of(packed.size()).bytes()) + packed);
}

bool is_recording(const std::string& path) {
  struct stat status {};
  if (stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return false;
  const Fd file(open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
  std::string start(recording_magic.size(), '\0');
  return read(file.get(), start.data(), start.size()) > 0 && start == recording_magic;
}

}  // namespace corebusy
