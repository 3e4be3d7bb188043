#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "symbols/perf_map.hpp"
#include "symbols/perf_map_file.hpp"
#include "symbols/symbolizer.hpp"

namespace corebusy {

// What the generated code of all processes shares.
struct JitCommons {
  FileHelper& helper;
  size_t name_bytes = 0;
  size_t placeholders = 0;
  uint64_t last_key = 0;
  uint64_t round = 1;  // a map is read at most once in each
};

// Names the generated code of one process from its /tmp/perf-PID.map.
class JitCode {
 public:
  JitCode(uint32_t pid, JitCommons& commons);
  ~JitCode();
  JitCode(const JitCode&) = delete;
  JitCode& operator=(const JitCode&) = delete;

  // Code that was generated before a fork is in the parent's map alone.
  void inherit_from(const std::shared_ptr<JitCode>& parent);
  // Captures what is needed to find the maps after their processes have gone.
  void prepare();
  // Empty if no map names the address.
  std::string_view name_at(uint64_t address);
  CodeName resolve(uint64_t address);
  // Appends the placeholders that now have names.
  void refresh(std::vector<LateName>& names);
  // Reads the map a last time, as its process has ended.
  void finish();
  [[nodiscard]] bool is_following() const { return author_.has_value(); }

  std::string hint;

 private:
  void find_author();
  void stop_following();
  // True if the helper has answered.
  bool take_update();
  void read_new_lines();
  void add_placeholder(uint64_t address);
  void sort_placeholders();
  // Reads the new lines of its own and its ancestors' maps, and counts all the changes so far.
  uint64_t count_changes();

  uint32_t pid_;
  JitCommons& commons_;
  std::string dso_;
  std::vector<std::shared_ptr<JitCode>> ancestors_;  // the parent first
  bool is_prepared_ = false;
  std::optional<MapAuthor> author_;
  FileHelper::Ticket errand_;
  PerfMap map_;
  MapPosition position_;
  uint64_t read_in_round_ = 0;
  uint64_t changes_ = 0;
  uint64_t changes_at_refresh_ = 0;
  std::vector<uint64_t> placeholders_;  // the first `sorted_` are in order, and each there once
  size_t sorted_ = 0;
};

}  // namespace corebusy
