#pragma once

#include <array>
#include <bitset>
#include <optional>
#include <string>
#include <vector>

#include "symbols/frame_rule.hpp"
#include "symbols/records.hpp"

namespace corebusy {

// By their DWARF numbers. Going up a stack, some become unknown.
class Registers {
 public:
  [[nodiscard]] std::optional<uint64_t> get(uint64_t number) const {
    if (number >= unwound_registers || !known_[number]) return std::nullopt;
    return values_[number];
  }
  void set(uint8_t number, std::optional<uint64_t> value) {
    known_[number] = value.has_value();
    values_[number] = value.value_or(0);
  }

 private:
  std::array<uint64_t, unwound_registers> values_{};
  std::bitset<unwound_registers> known_;
};

// The parts of a thread's stack that a sample could read.
class StackCopy {
 public:
  void clear() {
    runs_.clear();
    bytes_.clear();
  }
  void add(uint64_t address, std::string_view bytes) {
    if (runs_.empty() || runs_.back().address + runs_.back().size != address)
      runs_.push_back({address, bytes_.size(), 0});
    runs_.back().size += bytes.size();
    bytes_ += bytes;
  }
  [[nodiscard]] std::optional<uint64_t> word_at(uint64_t address) const {
    for (const Run& run : runs_) {
      const uint64_t offset = address - run.address;
      if (offset < run.size && run.size - offset >= sizeof(uint64_t))
        return record_in<uint64_t>({&bytes_[run.position + offset], sizeof(uint64_t)});
    }
    return std::nullopt;
  }

 private:
  struct Run {
    uint64_t address;
    size_t position;
    size_t size;
  };

  std::vector<Run> runs_;
  std::string bytes_;
};

}  // namespace corebusy
