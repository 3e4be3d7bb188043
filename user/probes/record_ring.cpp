#include "probes/record_ring.hpp"

#include <bpf/libbpf.h>
#include <linux/perf_event.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "base/error.hpp"
#include "bpf/sample_layout.h"

namespace corebusy {
namespace {

constexpr size_t batch_bytes = 60'000;

void read_batch(std::string_view batch, const RecordReader& reader) {
  constexpr size_t payload_offset = sizeof(perf_event_header) + sizeof(uint32_t);
  for (perf_event_header event{}; !batch.empty(); batch.remove_prefix(event.size)) {
    std::memcpy(&event, batch.data(), sizeof(event));
    // The sampler itself knows of each record that did not fit.
    if (event.type != PERF_RECORD_SAMPLE) continue;
    union {
      cb_record_header header;
      cb_stack_record stack;
      cb_page_record page;
      cb_sample_record sample;
    } aligned;
    const size_t size = std::min(event.size - payload_offset, sizeof(aligned));
    std::memcpy(&aligned, &batch[payload_offset], size);
    reader(aligned.header, size);
  }
}

}  // namespace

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
  const auto deliver = [](void* context, int, perf_event_header* event) {
    std::string& batch = static_cast<SampleRing*>(context)->batches_.back();
    batch.append(reinterpret_cast<const char*>(event), event->size);
    return batch.size() < batch_bytes ? LIBBPF_PERF_EVENT_CONT : LIBBPF_PERF_EVENT_DONE;
  };
  perf_buffer_raw_opts options{.sz = sizeof(options), .cpu_cnt = 1, .cpus = &cpu, .map_keys = &cpu};
  constexpr size_t fewest_bytes = 1 << 16;
  do {
    attributes.wakeup_watermark = bytes / 4;
    ring_ = perf_buffer__new_raw(map_fd, std::max<size_t>(bytes / getpagesize(), 1), &attributes,
                                 deliver, this, &options);
  } while (ring_ == nullptr && errno == EPERM && (bytes /= 2) >= fewest_bytes);
  if (ring_ == nullptr && errno != ENODEV)
    throw system_error("cannot map a perf ring (grant CAP_IPC_LOCK, or raise ulimit -l)");
  ring_bytes_ = bytes;
}

SampleRing::~SampleRing() { perf_buffer__free(ring_); }

int SampleRing::fd() const { return ring_ != nullptr ? perf_buffer__buffer_fd(ring_, 0) : -1; }

size_t SampleRing::bytes_in_ring() const {
  void* memory = nullptr;
  size_t size = 0;
  if (ring_ == nullptr || perf_buffer__buffer(ring_, 0, &memory, &size) != 0) return 0;
  const auto* state = static_cast<const volatile perf_event_mmap_page*>(memory);
  return state->data_head - state->data_tail;
}

bool SampleRing::is_filling() const {
  const std::scoped_lock lock(mutex_);
  return bytes_aside_ + bytes_in_ring() >= ring_bytes_ / 16;
}

void SampleRing::take_batch() {
  batches_.emplace_back().reserve(batch_bytes + sizeof(cb_page_record));
  perf_buffer__consume(ring_);
  bytes_aside_ += batches_.back().size();
}

void SampleRing::set_aside(size_t most_bytes) {
  const std::scoped_lock lock(mutex_);
  while (bytes_in_ring() > ring_bytes_ / 3 && bytes_aside_ < most_bytes) take_batch();
}

// Only what is there now, as more can come in faster than it is read.
void SampleRing::drain() {
  std::unique_lock lock(mutex_);
  for (size_t left = bytes_aside_ + bytes_in_ring(); left > 0; lock.lock()) {
    if (batches_.empty()) take_batch();
    const std::string batch = std::move(batches_.front());
    batches_.pop_front();
    bytes_aside_ -= batch.size();
    left = batch.empty() ? 0 : left - std::min(left, batch.size());
    lock.unlock();
    read_batch(batch, reader_);
  }
}

}  // namespace corebusy
