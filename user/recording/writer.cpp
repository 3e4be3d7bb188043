#include "recording/writer.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <zstd.h>

#include "base/error.hpp"
#include "base/io.hpp"
#include "base/owned.hpp"
#include "base/worker.hpp"
#include "recording/codec.hpp"
#include "recording/layout.hpp"

namespace corebusy {
namespace {

// Renames a file to the first free one of PATH.SUFFIX, PATH.SUFFIX.2 and so on.
std::string move_aside(const std::string& path, std::string_view suffix) {
  for (int number = 1;; number++) {
    std::string target = fmt::format("{}.{}", path, suffix);
    if (number > 1) target += fmt::format(".{}", number);
    struct stat existing {};
    if (lstat(target.c_str(), &existing) == 0) continue;
    if (rename(path.c_str(), target.c_str()) == 0) return target;
    throw system_error(fmt::format("cannot move the existing {} aside", path));
  }
}

void move_back(const std::string& moved_to, const std::string& path) {
  if (!moved_to.empty() && rename(moved_to.c_str(), path.c_str()) != 0)
    throw system_error(fmt::format("cannot move {} back to {}", moved_to, path));
}

struct Destination {
  Fd file;
  bool was_created = false;
  std::string moved_to;
};

Destination open_destination(const std::string& path) {
  Destination opened{.file = descriptor_behind(path)};
  if (opened.file) return opened;
  struct stat existing {};
  opened.was_created = stat(path.c_str(), &existing) != 0 || S_ISREG(existing.st_mode);
  if (opened.was_created && lstat(path.c_str(), &existing) == 0)
    opened.moved_to = move_aside(path, "old");
  const int creation = opened.was_created ? O_CREAT | O_EXCL : 0;
  opened.file = Fd(open(path.c_str(), O_WRONLY | O_CLOEXEC | O_NOCTTY | creation, 0600));
  if (opened.file) return opened;
  const int code = errno;
  if (code != EEXIST) move_back(opened.moved_to, path);
  if (code == EISDIR)
    throw Error(path + " is a directory; name a file, or record into it with --keep 24h");
  throw system_error("cannot create " + path, code);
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

std::string frame_of(const std::string& bytes) {
  if (bytes.size() > most_frame_bytes)
    throw Error("one interval is too large to record; shorten it with -I");
  const std::string packed = compress(bytes);
  return std::string(CheckedNumber::of(packed.size()).bytes()) + packed;
}

}  // namespace

RecordingWriter::RecordingWriter(const std::string& path, const Run& run)
    : path_(path), sink_(open()) {
  if (sink_.is_terminal())
    throw usage_error("a recording is not text; redirect it, or give -o FILE");
  write(std::string(recording_magic).append(CheckedNumber::of(recording_version).bytes()) +
        frame_of(encode_entry(Entry{.run = run})));
}

RecordingWriter::~RecordingWriter() {
  if (is_worth_keeping_) return;
  if (const std::string outcome = step_back(); !outcome.empty())
    write_to_stderr(fmt::format("corebusy: nothing was recorded{}\n", outcome));
}

Sink RecordingWriter::open() {
  Destination opened;
  if (path_ != "-") opened = result_aside(path_, [path = path_] { return open_destination(path); });
  moved_to_ = opened.moved_to;
  can_step_back_ = opened.was_created;
  const std::string name = opened.file ? path_ : "standard output";
  const CachedStatus status = cached_status(opened.file ? opened.file.get() : STDOUT_FILENO);
  if (S_ISREG(status.mode) && status.size > 0) {
    throw Error(
        fmt::format("{} leads to a file that is not empty, and a recording cannot be added to one; "
                    "give -o FILE",
                    name));
  }
  return opened.file ? Sink(std::move(opened.file), name) : Sink(STDOUT_FILENO, name);
}

void RecordingWriter::append(const Window& window) {
  write(frame_of(encode_entry(window)));
  is_worth_keeping_ = true;
}

void RecordingWriter::finish() {
  write(frame_of(encode_entry(Entry{.is_end = true})));
  is_worth_keeping_ = true;
}

void RecordingWriter::write(std::string_view bytes) {
  try {
    sink_.write(bytes);
    size_ += bytes.size();
  } catch (const Error& error) {
    if (error.kind() == Error::Kind::Stalled) can_step_back_ = false;
    throw Error(error.what() + step_back(), error.kind());
  }
}

// Gives the earlier file its name back, and removes ours unless it holds an interval. Returns what
// a message should add about where things are.
std::string RecordingWriter::step_back() {
  const std::string moved_to = std::exchange(moved_to_, "");
  if (!std::exchange(can_step_back_, false))
    return moved_to.empty() ? "" : "; the earlier file is " + moved_to;
  if (is_worth_keeping_ && moved_to.empty()) return "";
  try {
    return result_aside(
        path_, [path = path_, moved_to, keeps = is_worth_keeping_]() -> std::string {
          const std::string partial = keeps ? move_aside(path, "partial") : "";
          if (!keeps) unlink(path.c_str());
          move_back(moved_to, path);
          if (!keeps) return "";
          return fmt::format("; {} is the earlier file again, and the finished intervals are in {}",
                             path, partial);
        });
  } catch (const Error& error) {
    return fmt::format("; {}", error.what());
  }
}

bool is_recording(const std::string& path) {
  struct stat status {};
  if (stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return false;
  const Fd file(open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
  std::string start(recording_magic.size(), '\0');
  return read(file.get(), start.data(), start.size()) > 0 && start == recording_magic;
}

}  // namespace corebusy
