#pragma once

#include <unordered_map>

#include "report/report.hpp"

namespace corebusy {

// Adds up windows, grouped as a view asks. The run and options must outlive it.
class Tally {
 public:
  // Rows and stacks past `most_rows` go to the overflow row, so memory stays bounded.
  Tally(const Run& run, const ViewOptions& options, size_t most_rows = 500'000);

  void add(const Window& window);
  void clear();
  // The rows are not yet sorted. After several runs of a command, they show the mean.
  [[nodiscard]] Report report() const;

 private:
  Row& row_for(RowKey key);
  void add_cpus(const Window& window);
  void add_tasks(const Window& window);
  void add_code(const Window& window);
  void rename(const std::vector<Renaming>& renamings);
  [[nodiscard]] RowKey key_of(const Place* place, const Task* task, const Frame* frame) const;
  uint32_t index_of(const Frame& frame);
  void set_wall_times(Report& report) const;

  const Run* run_;
  const ViewOptions* options_;
  RowKind kind_;
  size_t most_rows_;
  std::shared_ptr<const Layout> layout_;
  Period period_;
  std::unordered_map<RowKey, Row, RowKeyHash> rows_;
  std::map<int, std::pair<Place, Usage>> cpus_;
  std::map<Frame, uint32_t> frame_indexes_;
  std::vector<Frame> frames_;
  std::unordered_map<std::string, uint64_t> unnamed_jit_ns_;
  uint64_t named_late_ns_ = 0;
  size_t stacks_ = 0;
};

}  // namespace corebusy
