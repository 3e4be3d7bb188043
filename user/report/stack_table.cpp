#include "report/stack_table.hpp"

#include <protozero/buffer_string.hpp>
#include <protozero/varint.hpp>

namespace corebusy {
namespace {

constexpr size_t stack_block_bytes = 64 << 10;

// Usage and StackSums have these members under the same names.
void add_stack_sums(auto& to, const auto& from) {
  to.samples += from.samples;
  to.occurrences += from.occurrences;
  to.cpu_ns += from.cpu_ns;
  to.wall_ns += from.wall_ns;
  to.busy_ns += from.busy_ns;
  to.clocked_ns += from.clocked_ns;
  to.cycles += from.cycles;
  to.rated_ns += from.rated_ns;
  to.nominal_ns += from.nominal_ns;
  to.freq_sources |= from.freq_sources;
  to.core_busy_sources |= from.core_busy_sources;
  to.estimated_sources |= from.estimated_sources;
}

}  // namespace

StackSums StackSums::of(const Usage& usage) {
  StackSums sums;
  add_stack_sums(sums, usage);
  return sums;
}

StackSums& StackSums::operator+=(const StackSums& other) {
  add_stack_sums(*this, other);
  return *this;
}

Usage StackSums::usage() const {
  Usage usage;
  add_stack_sums(usage, *this);
  return usage;
}

void PackedFrames::append(std::string& bytes, uint32_t frame) {
  protozero::add_varint_to_buffer(&bytes, frame);
}

uint32_t PackedFrames::pop_front() {
  const char* next = bytes_.data();
  const uint32_t frame = protozero::decode_varint(&next, next + bytes_.size());
  bytes_.remove_prefix(next - bytes_.data());
  return frame;
}

std::vector<double> event_counts(const Usage& usage) {
  std::vector<double> counts;
  counts.reserve(usage.events.size());
  for (const EventUsage& event : usage.events) counts.push_back(event.count().value_or(0));
  return counts;
}

bool StackTable::add(uint32_t row, std::string_view frames, bool may_insert, const StackSums& sums,
                     std::span<const double> events) {
  const std::optional<uint32_t> stack = find(row, frames, may_insert);
  if (!stack) return false;
  entries_[*stack].sums += sums;
  if (events.empty()) return true;
  events_.resize(entries_.size());
  std::vector<double>& counts = events_[*stack];
  counts.resize(std::max(counts.size(), events.size()));
  for (size_t i = 0; i < events.size(); i++) counts[i] += events[i];
  return true;
}

std::span<const double> StackTable::events(uint32_t stack) const {
  return stack < events_.size() ? events_[stack] : std::span<const double>();
}

std::optional<uint32_t> StackTable::find(uint32_t row, std::string_view frames, bool may_insert) {
  const size_t hash = std::hash<std::string_view>{}(frames) + row;
  for (auto [same, end] = by_hash_.equal_range(hash); same != end; ++same) {
    if (entries_[same->second].row == row && bytes_of(same->second) == frames) return same->second;
  }
  if (!may_insert) return std::nullopt;
  if (blocks_.empty() || blocks_.back().size() + frames.size() > stack_block_bytes)
    blocks_.emplace_back().reserve(stack_block_bytes);
  by_hash_.emplace(hash, entries_.size());
  entries_.push_back({row, static_cast<uint32_t>(blocks_.size() - 1),
                      static_cast<uint32_t>(blocks_.back().size()),
                      static_cast<uint32_t>(frames.size())});
  blocks_.back() += frames;
  return entries_.size() - 1;
}

size_t StackTable::memory_bytes() const {
  constexpr size_t hash_entry_bytes = 48;
  if (blocks_.empty()) return 0;
  return entries_.size() * (sizeof(Entry) + hash_entry_bytes) +
         (blocks_.size() - 1) * stack_block_bytes + blocks_.back().size();
}

std::string_view StackTable::bytes_of(uint32_t stack) const {
  const Entry& entry = entries_[stack];
  return std::string_view(blocks_[entry.block]).substr(entry.offset, entry.size);
}

}  // namespace corebusy
