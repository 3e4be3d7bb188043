#pragma once

#include <map>
#include <unordered_map>

#include "symbols/code_file.hpp"
#include "symbols/helper_process.hpp"
#include "symbols/source_frame.hpp"

namespace corebusy {

// Finds source lines and inlined functions. DWARF is parsed in a second process that can open no
// file, so a bad one can cost its own lines and a bounded wait, and nothing else. That process
// starts with the first file that has DWARF, and ends when it has had nothing to do for a while.
class LineFinder {
 public:
  // `address` is as in the file's symbol table. Empty if nothing is known.
  SourceFrames find(const CodeFile& code, uint64_t address);
  void release_idle();

  // The files whose lines could not be read since the last call.
  std::vector<std::string> take_failures() { return std::exchange(failures_, {}); }
  // The second process's CPU time since the last call.
  uint64_t take_cpu_ns();

 private:
  struct File {
    enum class Source : uint8_t { None, Binary, DebugFile };

    Source source = Source::None;
    uint32_t number = 0;  // by which the running process knows it; 0 if it does not
    std::unordered_map<uint64_t, SourceFrames> known;
  };

  File& file_of(const CodeFile& code);
  // Nothing if the process gave no answer.
  std::optional<SourceFrames> ask(File& file, const SharedSource& source, uint64_t address);
  std::optional<Parcel> wait_for_answer();
  [[nodiscard]] int64_t time_left_ns() const;
  void stop_reader();

  HelperProcess reader_;
  std::map<std::array<uint64_t, 4>, File> files_;  // by FileVersion
  uint32_t files_in_reader_ = 0;
  size_t known_bytes_ = 0;
  uint64_t first_asked_ns_ = 0;
  uint64_t last_asked_ns_ = 0;
  uint64_t waited_ns_ = 0;
  uint64_t earlier_cpu_ns_ = 0;  // of the processes that have ended
  uint64_t taken_cpu_ns_ = 0;
  std::vector<std::string> failures_;
};

}  // namespace corebusy
