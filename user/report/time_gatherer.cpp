#include "report/time_gatherer.hpp"

#include <fmt/format.h>

#include "base/error.hpp"
#include "report/descriptor.hpp"
#include "report/numbers.hpp"
#include "report/tally.hpp"

namespace corebusy {
namespace {

class TimeGatherer : public Gatherer {
 public:
  explicit TimeGatherer(const Scope& scope)
      : most_rows_(scope.limits.rows),
        whole_(scope.options.descriptor().gatherer(scope)),
        by_cpu_{.view = scope.options.view,
                .by = {Key::Cpu},
                .profiling_cost = scope.options.profiling_cost},
        interval_(scope.run, by_cpu_) {}

  void add(const Window& window, const CpuSums& cpus) override {
    whole_->add(window, cpus);
    if (!std::exchange(is_in_interval_, true))
      start_ns_ = growth(window.elapsed_ns, window.duration_ns);
    interval_.add(window);
    if (!window.ends_interval) return;
    if (rows_.size() == most_rows_) {
      throw Error(fmt::format("a report holds {} intervals; join them with -I, or give --from",
                              most_rows_));
    }
    rows_.push_back(current_row());
    interval_.clear();
    is_in_interval_ = false;
  }

  void fill(Report& report, const CpuSums& cpus) const override {
    whole_->fill(report, cpus);
    report.rows = rows_;
    if (is_in_interval_) report.rows.push_back(current_row());
  }

 private:
  [[nodiscard]] Row current_row() const {
    Report report = interval_.report();
    Row row = std::move(report.total);
    row.label.clear();
    row.key.start_ns = start_ns_;
    row.unix_time_ns = report.period.unix_time_ns;
    return row;
  }

  size_t most_rows_;
  std::unique_ptr<Gatherer> whole_;  // for the total, and what the view says beside its rows
  ViewOptions by_cpu_;
  Tally interval_;
  std::vector<Row> rows_;
  uint64_t start_ns_ = 0;
  bool is_in_interval_ = false;
};

}  // namespace

std::unique_ptr<Gatherer> time_gatherer(const Scope& scope) {
  return std::make_unique<TimeGatherer>(scope);
}

std::vector<Column> time_columns() {
  constexpr unsigned always = ~0U;
  const auto of_interval = [](auto value) {
    return [value](const Row& row) { return row.label.empty() ? Cell(value(row)) : Cell(); };
  };
  const auto start = [](const Row& row) -> Cell {
    if (!row.label.empty()) return row.label;
    return utc_text(growth(row.unix_time_ns, static_cast<uint64_t>(row.context.duration_ns)));
  };
  return {{"start_time", "Start", Style::Text, always, always, start},
          {"start_s", "At s", Style::Decimal, always, always,
           of_interval([](const Row& row) { return row.key.start_ns / 1e9; })},
          {"duration_s", "For", Style::Seconds, always, always,
           of_interval([](const Row& row) { return row.context.duration_ns / 1e9; })},
          {"time", "End", Style::Text, 0, always,
           of_interval([](const Row& row) { return utc_text(row.unix_time_ns); })}};
}

}  // namespace corebusy
