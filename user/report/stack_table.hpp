#pragma once

#include <deque>
#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "model/usage.hpp"

namespace corebusy {

// The part of a Usage that is kept for each stack. A profile can have millions.
struct StackSums {
  double samples = 0;
  double occurrences = 0;
  double cpu_ns = 0;
  double wall_ns = 0;
  double busy_ns = 0;
  double clocked_ns = 0;
  double cycles = 0;
  double rated_ns = 0;
  double nominal_ns = 0;
  uint8_t freq_sources = 0;
  uint8_t core_busy_sources = 0;
  uint8_t estimated_sources = 0;

  static StackSums of(const Usage& usage);
  StackSums& operator+=(const StackSums& other);
  [[nodiscard]] Usage usage() const;
};

// The count of each event, with 0 for one that was not counted.
std::vector<double> event_counts(const Usage& usage);

// A stack's frame indexes, outermost first. Each takes one byte for every seven bits.
class PackedFrames {
 public:
  explicit PackedFrames(std::string_view bytes = {}) : bytes_(bytes) {}
  static void append(std::string& bytes, uint32_t frame);

  [[nodiscard]] bool empty() const { return bytes_.empty(); }
  uint32_t pop_front();

 private:
  std::string_view bytes_;
};

// The sums of each distinct stack of each row.
class StackTable {
 public:
  // `frames` are packed. False for a stack that is not there yet, unless `may_insert`.
  bool add(uint32_t row, std::string_view frames, bool may_insert, const StackSums& sums,
           std::span<const double> events = {});

  [[nodiscard]] size_t size() const { return entries_.size(); }
  [[nodiscard]] size_t memory_bytes() const;
  [[nodiscard]] uint32_t row(uint32_t stack) const { return entries_[stack].row; }
  [[nodiscard]] const StackSums& sums(uint32_t stack) const { return entries_[stack].sums; }
  // Empty unless some were added.
  [[nodiscard]] std::span<const double> events(uint32_t stack) const;
  // Empty for the stack that sums those which did not fit.
  [[nodiscard]] PackedFrames frames(uint32_t stack) const { return PackedFrames(bytes_of(stack)); }

 private:
  struct Entry {
    uint32_t row;
    uint32_t block;
    uint32_t offset;
    uint32_t size;
    StackSums sums;
  };

  std::optional<uint32_t> find(uint32_t row, std::string_view frames, bool may_insert);
  [[nodiscard]] std::string_view bytes_of(uint32_t stack) const;

  // A deque and fixed blocks grow without copying the data, which would double the peak memory.
  std::deque<Entry> entries_;
  std::vector<std::string> blocks_;
  std::deque<std::vector<double>> events_;  // by stack, as far as any has some
  std::unordered_multimap<size_t, uint32_t> by_hash_;
};

}  // namespace corebusy
