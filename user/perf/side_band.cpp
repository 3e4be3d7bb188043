#include "perf/side_band.hpp"

#include <algorithm>
#include <atomic>
#include <cstring>
#include <ctime>

#include "base/error.hpp"

namespace corebusy {
namespace {

constexpr size_t ring_bytes = size_t{256} * 1024;
// Enough for a mapping with a long path, and the count of lost notices that precedes it.
constexpr size_t bell_room_bytes = 512;

template <typename T>
T field_at(std::string_view record, size_t offset) {
  T value{};
  if (offset + sizeof(T) <= record.size()) std::memcpy(&value, &record[offset], sizeof(T));
  return value;
}

// The offsets are those of perf_event_open(2). Every record ends with its time.
std::optional<ProcessEvent> decode(const perf_event_header& header, std::string_view record) {
  ProcessEvent event{.time_ns = field_at<uint64_t>(record, record.size() - 8),
                     .pid = field_at<uint32_t>(record, 8)};
  if (event.pid == 0) return std::nullopt;  // outside our PID namespace
  switch (header.type) {
    case PERF_RECORD_MMAP2:
      event.kind = ProcessEvent::Kind::Map;
      event.map = field_at<decltype(event.map)>(record, 16);
      record.remove_prefix(std::min<size_t>(72, record.size()));
      event.path = record.substr(0, record.find('\0'));
      return event;
    case PERF_RECORD_COMM:
      if ((header.misc & PERF_RECORD_MISC_COMM_EXEC) == 0) return std::nullopt;
      event.kind = ProcessEvent::Kind::Exec;
      return event;
    case PERF_RECORD_FORK:
    case PERF_RECORD_EXIT:
      if (field_at<uint32_t>(record, 16) != event.pid) return std::nullopt;  // only a thread
      event.kind =
          header.type == PERF_RECORD_FORK ? ProcessEvent::Kind::Fork : ProcessEvent::Kind::Exit;
      event.parent = field_at<uint32_t>(record, 12);
      return event;
    default:
      return std::nullopt;
  }
}

}  // namespace

SideBand::Ring SideBand::open_ring(int cpu, Purpose purpose) {
  const bool is_bell = purpose == Purpose::Bell;
  perf_event_attr attributes =
      attributes_for({.type = PERF_TYPE_SOFTWARE, .config = {PERF_COUNT_SW_DUMMY}}, {}, cpu);
  attributes.mmap = attributes.mmap2 = attributes.comm = attributes.comm_exec = attributes.task = 1;
  attributes.sample_id_all = is_bell ? 0 : 1;  // reading the clock is a good part of the cost
  attributes.use_clockid = attributes.watermark = 1;
  attributes.sample_type = PERF_SAMPLE_TIME;
  attributes.clockid = CLOCK_MONOTONIC;
  attributes.wakeup_watermark = is_bell ? 1 : ring_bytes / 4;
  Ring ring{PerfEvent(attributes, cpu)};
  if (ring.event.error() == ENODEV) return ring;
  if (!ring.event) throw system_error("cannot follow code mappings", ring.event.error());
  ring.memory = Mapping(ring.event.fd(), getpagesize() + (is_bell ? getpagesize() : ring_bytes));
  if (!ring.memory)
    throw system_error("cannot map a perf ring (grant CAP_IPC_LOCK, or raise ulimit -l)");
  return ring;
}

SideBand::SideBand(int cpu)
    : notices_(open_ring(cpu, Purpose::Notices)), bell_(open_ring(cpu, Purpose::Bell)) {
  if (!bell_.memory) notices_ = {};
  if (*this) arm_bell();
}

void SideBand::arm_bell() {
  auto* control = bell_.memory.as<perf_event_mmap_page>();
  const uint64_t head = std::atomic_ref(control->data_head).load(std::memory_order_acquire);
  std::atomic_ref(control->data_tail)
      .store(head + bell_room_bytes - control->data_size, std::memory_order_release);
}

uint64_t SideBand::drain(std::vector<ProcessEvent>& events) {
  auto* control = notices_.memory.as<perf_event_mmap_page>();
  const char* data = notices_.memory.as<char>() + control->data_offset;
  const uint64_t head = std::atomic_ref(control->data_head).load(std::memory_order_acquire);
  uint64_t lost = 0;
  std::string_view record;
  std::string unwrapped;
  for (uint64_t tail = control->data_tail; tail < head; tail += record.size()) {
    const size_t offset = tail % ring_bytes;
    perf_event_header header{};
    std::memcpy(&header, data + offset, sizeof(header));
    if (header.size < sizeof(header)) break;
    record = {data + offset, std::min<size_t>(header.size, ring_bytes - offset)};
    if (record.size() < header.size) {
      record = unwrapped.assign(record).append(data, header.size - record.size());
    }
    if (header.type == PERF_RECORD_LOST) {
      lost += field_at<uint64_t>(record, 16);
    } else if (auto event = decode(header, record)) {
      events.push_back(std::move(*event));
    }
  }
  std::atomic_ref(control->data_tail).store(head, std::memory_order_release);
  return lost;
}

}  // namespace corebusy
