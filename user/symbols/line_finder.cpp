#include "symbols/line_finder.hpp"

#include <fmt/format.h>
#include <sys/socket.h>

#include <algorithm>
#include <climits>

#include "base/clock.hpp"
#include "symbols/confinement.hpp"
#include "symbols/debug_file.hpp"
#include "symbols/demangle.hpp"
#include "symbols/dwarf_lines.hpp"
#include "symbols/records.hpp"
#include "symbols/untrusted_file.hpp"

namespace corebusy {
namespace {

constexpr size_t max_reader_bytes = size_t{2} << 30;
constexpr uint32_t max_files_in_reader = 128;
constexpr size_t max_known_line_bytes = size_t{64} << 20;
constexpr size_t max_inlined_depth = 60;
constexpr size_t max_source_text_bytes = 1024;
constexpr size_t max_told_failures = 4;
constexpr uint64_t max_answer_ns = 5 * second_ns;
constexpr uint64_t max_idle_reader_ns = 10 * second_ns;

// A file's descriptor is sent with the first question about it.
struct LineQuestion {
  uint64_t file_number;
  uint64_t address;
};

// An answer is one byte, and then each frame as this header and its two texts.
struct FrameHeader {
  uint32_t line;
  uint16_t function_bytes;
  uint16_t file_bytes;
};

std::string packed_frames(SourceFrames frames) {
  if (frames.size() > max_inlined_depth)
    frames.erase(frames.begin(), frames.end() - max_inlined_depth);
  std::string bytes(1, '\0');
  for (const SourceFrame& frame : frames) {
    const std::string function = frame.function.substr(0, max_source_text_bytes);
    const std::string file = frame.file.size() <= max_source_text_bytes ? frame.file : "";
    bytes += bytes_of(FrameHeader{frame.line, static_cast<uint16_t>(function.size()),
                                  static_cast<uint16_t>(file.size())});
    bytes.append(function).append(file);
  }
  return bytes;
}

SourceFrames unpacked_frames(std::string_view bytes) {
  const auto take = [&](size_t size) {
    const std::string_view part = bytes.substr(0, size);
    bytes.remove_prefix(part.size());
    return std::string(part);
  };
  SourceFrames frames;
  for (take(1); !bytes.empty() && frames.size() < max_inlined_depth;) {
    const auto header = record_in<FrameHeader>(take(sizeof(FrameHeader)));
    frames.push_back({demangle(take(header.function_bytes)), take(header.file_bytes), header.line});
  }
  return frames;
}

void answer_line_questions(int socket) {
  if (!confine_to_parsing(max_reader_bytes)) return;
  std::map<uint64_t, DwarfLines> files;
  for (;;) {
    std::optional<Parcel> parcel = receive_parcel(socket, 0);
    if (!parcel) continue;
    const auto question = record_in<LineQuestion>(parcel->bytes);
    parcel->files.resize(2);
    if (parcel->files[0])
      files.try_emplace(question.file_number, std::move(parcel->files[0]),
                        std::move(parcel->files[1]));
    const auto file = files.find(question.file_number);
    if (file == files.end() ||
        !send_parcel(socket, packed_frames(file->second.at(question.address)))) {
      return;
    }
  }
}

bool has_dwarf(const SharedSource& source) {
  const std::optional<ElfFile> file = source ? ElfFile::parse(source) : std::nullopt;
  return file && file->has_dwarf();
}

// Distributions run dwz, which moves what a package's debug files have in common to another file.
Fd open_shared_dwarf(const SharedSource& source) {
  std::optional<ElfFile> file = ElfFile::parse(source);
  const std::string_view link =
      file ? file->bytes(file->section_named(".gnu_debugaltlink"), PATH_MAX) : "";
  const size_t end = link.find('\0');
  if (end == std::string_view::npos || end + 2 > link.size()) return {};
  const std::vector<uint8_t> id_bytes = records_in<uint8_t>(link.substr(end + 1));
  const std::string id = fmt::format("{:02x}", fmt::join(id_bytes, ""));
  for (const std::string& path : {std::string(link.substr(0, end)), path_by_build_id(id)}) {
    const auto found =
        std::make_shared<ByteSource>(open_for_reading(open_handle_on_root_mount(path)));
    const auto status = status_of(found->file());
    std::optional<ElfFile> shared =
        status && (status->stx_mode & S_IROTH) != 0 ? ElfFile::parse(found) : std::nullopt;
    if (shared && shared->build_id() == id) return Fd(dup(found->file().get()));
  }
  return {};
}

}  // namespace

LineFinder::File& LineFinder::file_of(const CodeFile& code) {
  if (known_bytes_ > max_known_line_bytes) {
    stop_reader();
    files_.clear();
    known_bytes_ = 0;
  }
  const auto [device, inode, size, modified_unix_ns] = code.version();
  const auto [entry, is_new] = files_.try_emplace({device, inode, size, modified_unix_ns});
  File& file = entry->second;
  if (!is_new) return file;
  known_bytes_ += sizeof(*entry);
  if (has_dwarf(code.binary())) {
    file.source = File::Source::Binary;
  } else if (has_dwarf(code.debug_file())) {
    file.source = File::Source::DebugFile;
  }
  return file;
}

SourceFrames LineFinder::find(const CodeFile& code, uint64_t address) {
  File& file = file_of(code);
  if (const auto known = file.known.find(address); known != file.known.end()) return known->second;
  const SharedSource& source =
      file.source == File::Source::Binary ? code.binary() : code.debug_file();
  if (file.source == File::Source::None || !source) return {};
  std::optional<SourceFrames> frames;
  if (time_left_ns() > 0) {
    // The other files may have used up the memory, so after a failure this one is tried again
    // alone, in a new process.
    const bool has_company = files_in_reader_ > (file.number != 0 ? 1 : 0);
    frames = ask(file, source, address);
    if (!frames && has_company && time_left_ns() > 0) frames = ask(file, source, address);
    if (source->changed()) frames.reset();
    if (!frames) file.source = File::Source::None;
  }
  if (!frames) {
    if (failures_.size() < max_told_failures && std::ranges::count(failures_, code.dso()) == 0)
      failures_.push_back(code.dso());
    return {};
  }
  known_bytes_ += sizeof(*file.known.begin());
  for (const SourceFrame& frame : *frames)
    known_bytes_ += sizeof frame + frame.function.size() + frame.file.size();
  return file.known[address] = std::move(*frames);
}

std::optional<SourceFrames> LineFinder::ask(File& file, const SharedSource& source,
                                            uint64_t address) {
  if (file.number == 0 && files_in_reader_ == max_files_in_reader) stop_reader();
  if (!reader_.is_running() && !reader_.start("corebusy-lines", answer_line_questions))
    return std::nullopt;
  std::vector<Fd> files;
  if (file.number == 0) {
    file.number = ++files_in_reader_;
    files.emplace_back(dup(source->file().get()));
    if (Fd shared = open_shared_dwarf(source)) files.push_back(std::move(shared));
  }
  const bool is_sent =
      send_parcel(reader_.socket(), bytes_of(LineQuestion{file.number, address}), files);
  const std::optional<Parcel> answer = is_sent ? wait_for_answer() : std::nullopt;
  if (answer && !answer->bytes.empty()) return unpacked_frames(answer->bytes);
  stop_reader();
  return std::nullopt;
}

std::optional<Parcel> LineFinder::wait_for_answer() {
  const uint64_t asked_ns = clock_ns();
  if (first_asked_ns_ == 0) first_asked_ns_ = asked_ns;
  std::optional<Parcel> answer;
  for (last_asked_ns_ = asked_ns; !answer && last_asked_ns_ - asked_ns < max_answer_ns;
       last_asked_ns_ = clock_ns()) {
    reader_.wait_for_parcel(100);
    answer = receive_parcel(reader_.socket(), MSG_DONTWAIT);
  }
  waited_ns_ += last_asked_ns_ - asked_ns;
  return answer;
}

// However many slow files there are, the waits take at most 10 s and a tenth of the run.
int64_t LineFinder::time_left_ns() const {
  const uint64_t elapsed_ns = first_asked_ns_ != 0 ? clock_ns() - first_asked_ns_ : 0;
  return static_cast<int64_t>(2 * max_answer_ns + elapsed_ns / 10 - waited_ns_);
}

uint64_t LineFinder::take_cpu_ns() {
  const uint64_t used_ns = std::max(earlier_cpu_ns_ + reader_.cpu_time_ns(), taken_cpu_ns_);
  return used_ns - std::exchange(taken_cpu_ns_, used_ns);
}

void LineFinder::release_idle() {
  if (reader_.is_running() && clock_ns() - last_asked_ns_ > max_idle_reader_ns) stop_reader();
}

void LineFinder::stop_reader() {
  earlier_cpu_ns_ = std::max(earlier_cpu_ns_ + reader_.cpu_time_ns(), taken_cpu_ns_);
  reader_.stop();
  for (auto& [version, file] : files_) file.number = 0;
  files_in_reader_ = 0;
}

}  // namespace corebusy
