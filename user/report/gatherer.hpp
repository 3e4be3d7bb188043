#pragma once

#include <map>
#include <unordered_map>

#include "report/report.hpp"

namespace corebusy {

// What does not fit goes to "[overflow]", so memory stays bounded.
struct Limits {
  size_t rows = 500'000;
  size_t stack_bytes = size_t{1} << 30;
};

// What a view is gathered for. The run and options outlive it.
struct Scope {
  const Run& run;
  const ViewOptions& options;
  RowKind kind;
  Limits limits;
};

struct CpuSum {
  Place place;
  Usage usage;
};
using CpuSums = std::map<int, CpuSum>;

// Adds up windows into the rows of one view.
class Gatherer {
 public:
  virtual ~Gatherer() = default;

  // `cpus` already includes the window.
  virtual void add(const Window& window, const CpuSums& cpus) = 0;
  // Gives the rows and their total to a report that has its period and its CPUs.
  virtual void fill(Report& report, const CpuSums& cpus) const = 0;
};

// For rows that are CPUs, or groups of CPUs.
std::unique_ptr<Gatherer> cpu_gatherer(const Scope& scope);

// For rows of exact figures per task, whatever they are grouped by.
std::unique_ptr<Gatherer> task_gatherer(const Scope& scope);

// The parts of a key that come from a place and from a task. Either may be null.
RowKey key_of(const ViewOptions& options, const Place* place, const Task* task);

// A bounded number of rows, by key.
class RowMap {
 public:
  explicit RowMap(size_t most_rows) : most_rows_(most_rows) {}

  // The overflow row, if the key is new and there is no room. References stay valid.
  Row& operator[](RowKey key);
  Row& overflow();
  [[nodiscard]] const auto& rows() const { return rows_; }
  // Counts and explains what went to the overflow row.
  void tell_losses(Period& period) const;

 private:
  size_t most_rows_;
  uint64_t overflows_ = 0;
  std::unordered_map<RowKey, Row, RowKeyHash> rows_;
};

// Appends a row to the report, and adds it to the total.
Row& add_row(Report& report, RowKey key, Row sums);
// The report's CPUs, grouped by its keys.
std::map<RowKey, Row> rows_by_place(const Report& report, const CpuSums& cpus);
// For rows that are a part of what some CPUs did: makes their shares those of these CPUs' time.
void take_times_of_cpus(Report& report, const CpuSums& cpus);

}  // namespace corebusy
