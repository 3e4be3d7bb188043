#include "probes/record_ring.hpp"

#include <bpf/libbpf.h>

#include "base/error.hpp"

namespace corebusy {

RecordRing::RecordRing(int map_fd, Reader reader) : reader_(std::move(reader)) {
  const auto deliver = [](void* context, void* record, size_t size) {
    (*static_cast<Reader*>(context))(*static_cast<const cb_record_header*>(record), size);
    return 0;
  };
  ring_ = ring_buffer__new(map_fd, deliver, &reader_, nullptr);
  if (ring_ == nullptr) throw system_error("cannot map the BPF ring");
}

RecordRing::~RecordRing() { ring_buffer__free(ring_); }

void RecordRing::drain() { ring_buffer__consume(ring_); }

}  // namespace corebusy
