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
  if (memory_bytes_ >= max_memory_bytes) {
    // Splitting a range takes memory too, and what the line overrides must not keep its name.
    auto range = ranges_.upper_bound(*start);
    if (range != ranges_.end() && range->second.start < end) {
      clear_range(std::min(*start, range->second.start), end);
    }
    return;
  }
  clear_range(*start, end);
  insert(*start, end, line);
}

void PerfMap::clear_range(uint64_t start, uint64_t end) {
  auto next = ranges_.upper_bound(start);
  while (next != ranges_.end() && next->second.start < end) {
    Range& range = next->second;
    if (range.start < start) insert(range.start, start, range.name);
    if (next->first > end) {
      range.start = end;
      return;
    }
    memory_bytes_ -= range.name.size() + range_overhead_bytes;
    next = ranges_.erase(next);
  }
}

void PerfMap::insert(uint64_t start, uint64_t end, std::string_view name) {
  ranges_.emplace_hint(ranges_.end(), end, Range{start, std::string(name)});
  memory_bytes_ += name.size() + range_overhead_bytes;
}

std::string_view PerfMap::name_at(uint64_t address) const {
  const auto found = ranges_.upper_bound(address);
  if (found == ranges_.end() || found->second.start > address) return {};
  return found->second.name;
}

}  // namespace corebusy
