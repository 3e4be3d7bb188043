#pragma once

#include <functional>

#include "bpf/shared.h"

struct ring_buffer;

namespace corebusy {

// Reads the rare, large or optional records that do not fit a sum.
class RecordRing {
 public:
  // `size` includes the header.
  using Reader = std::function<void(const cb_record_header& record, size_t size)>;

  RecordRing(int map_fd, Reader reader);
  RecordRing(const RecordRing&) = delete;
  RecordRing& operator=(const RecordRing&) = delete;
  ~RecordRing();

  void drain();

 private:
  Reader reader_;
  ring_buffer* ring_;
};

}  // namespace corebusy
