#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

namespace corebusy {

// The names in a perf map, whose lines read "START SIZE name", with both numbers in hex.
class PerfMap {
 public:
  static constexpr size_t max_line_bytes = 4096;

  // Takes the file's next bytes, cut anywhere. A line counts once its newline has come, and
  // overrides earlier ones. Lines are dropped while the names take over `max_memory_bytes`.
  void feed(std::string_view bytes, size_t max_memory_bytes);
  // Empty if no line covers it.
  [[nodiscard]] std::string_view name_at(uint64_t address) const;
  // The same, but also empty if the line took the place of another.
  [[nodiscard]] std::string_view first_name_at(uint64_t address) const;
  [[nodiscard]] size_t memory_bytes() const { return memory_bytes_; }

 private:
  struct Range {
    uint64_t start;
    std::string name;
    bool replaces_another;
  };

  void add_line(std::string_view line, size_t max_memory_bytes);
  void clear_range(uint64_t start, uint64_t end);
  void insert(uint64_t end, Range range);
  [[nodiscard]] const Range* range_at(uint64_t address) const;

  std::map<uint64_t, Range> ranges_;  // disjoint, by end
  std::string partial_line_;
  size_t memory_bytes_ = 0;
};

}  // namespace corebusy
