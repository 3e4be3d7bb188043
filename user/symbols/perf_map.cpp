#include "symbols/perf_map.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace corebusy {
namespace {

constexpr size_t range_overhead_bytes = 112;

std::optional<uint64_t> take_hex(std::string_view& line) {
  std::string_view digits = line.substr(0, line.find_first_of(" \t"));
  line = trim(line.substr(digits.size()));
  if (digits.starts_with("0x") || digits.starts_with("0X")) digits.remove_prefix(2);
  return parse_number<uint64_t>(digits, 16);
}

}  // namespace

void PerfMap::feed(std::string_view bytes, size_t max_memory_bytes) {
  for (;;) {
    const size_t newline = bytes.find('\n');
    partial_line_ += bytes.substr(0, std::min(newline, max_line_bytes - partial_line_.size()));
    if (newline == std::string_view::npos) return;
    add_line(trim(partial_line_), max_memory_bytes);
    partial_line_.clear();
    bytes.remove_prefix(newline + 1);
  }
}

void PerfMap::add_line(std::string_view line, size_t max_memory_bytes) {
  const auto start = take_hex(line);
  const auto size = take_hex(line);
  if (!start || !size || *start + *size <= *start || line.empty()) return;
  const uint64_t end = *start + *size;
  const auto first = ranges_.upper_bound(*start);
  const bool overlaps = first != ranges_.end() && first->second.start < end;
  if (memory_bytes_ >= max_memory_bytes) {
    // Splitting a range takes memory too, and what the line overrides must not keep its name.
    if (overlaps) clear_range(std::min(*start, first->second.start), end);
    return;
  }
  const bool replaces_another =
      overlaps && (first->second.replaces_another || first->second.name != line);
  clear_range(*start, end);
  insert(end, {*start, std::string(line), replaces_another});
}

void PerfMap::clear_range(uint64_t start, uint64_t end) {
  auto next = ranges_.upper_bound(start);
  while (next != ranges_.end() && next->second.start < end) {
    Range& range = next->second;
    if (range.start < start) insert(start, range);
    if (next->first > end) {
      range.start = end;
      return;
    }
    memory_bytes_ -= range.name.size() + range_overhead_bytes;
    next = ranges_.erase(next);
  }
}

void PerfMap::insert(uint64_t end, Range range) {
  memory_bytes_ += range.name.size() + range_overhead_bytes;
  ranges_.emplace_hint(ranges_.end(), end, std::move(range));
}

const PerfMap::Range* PerfMap::range_at(uint64_t address) const {
  const auto found = ranges_.upper_bound(address);
  return found == ranges_.end() || found->second.start > address ? nullptr : &found->second;
}

std::string_view PerfMap::name_at(uint64_t address) const {
  const Range* range = range_at(address);
  return range ? range->name : std::string_view();
}

std::string_view PerfMap::first_name_at(uint64_t address) const {
  const Range* range = range_at(address);
  return range && !range->replaces_another ? range->name : std::string_view();
}

}  // namespace corebusy
