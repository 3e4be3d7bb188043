#include "probes/record_ring.hpp"

#include <bpf/libbpf.h>
#include <linux/perf_event.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "base/error.hpp"

namespace corebusy {

NoticeRing::NoticeRing(int map_fd, RecordReader reader) : reader_(std::move(reader)) {
  const auto deliver = [](void* context, void* record, size_t size) {
    (*static_cast<RecordReader*>(context))(*static_cast<const cb_record_header*>(record), size);
    return 0;
  };
  ring_ = ring_buffer__new(map_fd, deliver, &reader_, nullptr);
  if (ring_ == nullptr) throw system_error("cannot map the BPF ring");
}

NoticeRing::~NoticeRing() { ring_buffer__free(ring_); }

void NoticeRing::drain() { ring_buffer__consume(ring_); }

SampleRing::SampleRing(int map_fd, int cpu, size_t bytes, RecordReader reader)
    : reader_(std::move(reader)) {
  perf_event_attr attributes{.type = PERF_TYPE_SOFTWARE,
                             .size = sizeof(attributes),
                             .config = PERF_COUNT_SW_BPF_OUTPUT,
                             .sample_period = 1,
                             .sample_type = PERF_SAMPLE_RAW};
  attributes.watermark = 1;
  // The sampler itself knows of each record that did not fit.
  const auto deliver = [](void* context, int, perf_event_header* event) {
    constexpr size_t payload_offset = sizeof(*event) + sizeof(uint32_t);
    if (event->type != PERF_RECORD_SAMPLE) return LIBBPF_PERF_EVENT_CONT;
    union {
      cb_record_header header;
      cb_stack_record stack;
      cb_page_record page;
      cb_sample_record sample;
    } aligned;
    const size_t size = std::min(event->size - payload_offset, sizeof(aligned));
    std::memcpy(&aligned, reinterpret_cast<const char*>(event) + payload_offset, size);
    (*static_cast<RecordReader*>(context))(aligned.header, size);
    return LIBBPF_PERF_EVENT_CONT;
  };
  perf_buffer_raw_opts options{.sz = sizeof(options), .cpu_cnt = 1, .cpus = &cpu, .map_keys = &cpu};
  constexpr size_t fewest_bytes = 1 << 16;
  do {
    attributes.wakeup_watermark = bytes / 4;
    ring_ = perf_buffer__new_raw(map_fd, std::max<size_t>(bytes / getpagesize(), 1), &attributes,
                                 deliver, &reader_, &options);
  } while (ring_ == nullptr && errno == EPERM && (bytes /= 2) >= fewest_bytes);
  if (ring_ == nullptr && errno != ENODEV)
    throw system_error("cannot map a perf ring (grant CAP_IPC_LOCK, or raise ulimit -l)");
}

SampleRing::~SampleRing() { perf_buffer__free(ring_); }

int SampleRing::fd() const { return ring_ != nullptr ? perf_buffer__buffer_fd(ring_, 0) : -1; }

bool SampleRing::is_filling() const {
  void* memory = nullptr;
  size_t size = 0;
  if (ring_ == nullptr || perf_buffer__buffer(ring_, 0, &memory, &size) != 0) return false;
  const auto* state = static_cast<const volatile perf_event_mmap_page*>(memory);
  return state->data_head - state->data_tail >= size / 16;
}

void SampleRing::drain() {
  if (ring_ != nullptr) perf_buffer__consume(ring_);
}

}  // namespace corebusy
