#pragma once

#include <unordered_map>

#include "report/noise.hpp"
#include "report/report.hpp"

namespace corebusy {

// The total's figures that tell less work from a faster clock: elapsed time, and where the view has
// them, CPU time and cycles.
std::vector<Column> work_columns(const Report& report);

// How the runs in one recording differ from each other.
class Variation {
 public:
  void add(const Report& run);

  [[nodiscard]] size_t runs() const { return runs_; }
  // Of one of work_columns().
  [[nodiscard]] Moments of_total(const std::string& field) const;
  // Of a row's CPU time, in seconds. It is 0 in the runs that lack the row.
  [[nodiscard]] Moments of_row(const RowKey& key) const;

 private:
  size_t runs_ = 0;
  std::map<std::string, Moments> totals_;
  std::unordered_map<RowKey, Moments, RowKeyHash> rows_;
};

}  // namespace corebusy
