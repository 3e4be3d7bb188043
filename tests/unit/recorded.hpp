// Recordings as strings.
#pragma once

#include <sys/mman.h>

#include <sstream>

#include "base/io.hpp"
#include "recording/reader.hpp"
#include "recording/writer.hpp"

namespace corebusy {

struct Recording {
  Run run;
  std::vector<Window> windows;
  bool is_complete = false;
};

struct RecordedFile {
  std::string bytes;
  std::vector<size_t> frame_ends;  // of the run, then of each window
};

inline RecordedFile written(const Run& run, const std::vector<Window>& windows) {
  const Fd memory(memfd_create("recording", MFD_CLOEXEC));
  const std::string path = "/proc/self/fd/" + std::to_string(memory.get());
  RecordingWriter writer(path, run);
  RecordedFile file{.frame_ends = {writer.size()}};
  for (const Window& window : windows) {
    writer.append(window);
    file.frame_ends.push_back(writer.size());
  }
  writer.finish();
  file.bytes = read_file(path).value();
  return file;
}

inline Recording opened(const std::string& bytes) {
  std::istringstream input(bytes);
  RecordingReader reader(input, "FILE");
  Recording recording{reader.run()};
  while (auto window = reader.next()) recording.windows.push_back(std::move(*window));
  recording.is_complete = reader.is_complete();
  return recording;
}

}  // namespace corebusy
