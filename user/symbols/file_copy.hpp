#pragma once

#include "symbols/byte_source.hpp"
#include "symbols/file_helper.hpp"
#include "symbols/symbolizer.hpp"

// An open file keeps its mount busy. So of a file that is not on our root's mount, the FileHelper
// copies the sections that give names into memory, and closes it again.
namespace corebusy {

struct CopyOrder {
  uint32_t pid = 0;
  uint64_t mapped_unix_ns = 0;
  FileVersion known;       // need not be copied again
  uint64_t max_bytes = 0;  // not counting the DWARF
  bool with_lines = false;
};

struct FileCopy {
  enum class Outcome : uint8_t { Missing, TooLarge, Known, Copied };

  Outcome outcome = Outcome::Missing;
  FileVersion version;  // of the original
  uint64_t changed_unix_ns = 0;
  SharedSource binary;  // null if it is not an ELF file
  SharedSource debug_file;
};

FileHelper::Ticket order_copy(FileHelper& helper, const CodeMapping& mapping,
                              const CopyOrder& order);
FileCopy unpack_copy(Parcel answer);

}  // namespace corebusy
