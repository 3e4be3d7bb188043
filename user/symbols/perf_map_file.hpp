#pragma once

#include <array>
#include <cstdint>

#include "symbols/byte_source.hpp"
#include "symbols/file_helper.hpp"

// Finds and reads /tmp/perf-PID.map in a process's root. All of it happens in the FileHelper.
namespace corebusy {

// A process, told apart from the other holders of its PID.
struct MapAuthor {
  uint64_t key = 0;  // under which the helper remembers where its /tmp is
  uint32_t pid = 0;
  uint32_t namespace_pid = 0;
  uint32_t file_owner = 0;
  uint64_t start_ns = 0;  // as in ProcessOrigin
};

// How far a map has been read.
struct MapPosition {
  FileVersion version;
  std::array<char, 64> last_bytes{};
};

struct MapUpdate {
  MapPosition position;
  bool starts_anew = false;
  Fd new_bytes;  // not open if nothing is new
};

// Makes the map readable after the process has gone, until forget_map_folder().
FileHelper::Ticket remember_map_folder(FileHelper& helper, const MapAuthor& author);
void forget_map_folder(FileHelper& helper, const MapAuthor& author);

FileHelper::Ticket order_map_update(FileHelper& helper, const MapAuthor& author,
                                    const MapPosition& position);
MapUpdate unpack_map_update(Parcel answer);

}  // namespace corebusy
