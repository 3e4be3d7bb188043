#include "report/cgroup_series.hpp"

#include "model/formulas.hpp"
#include "report/row.hpp"

namespace corebusy {

void CgroupSeries::add(const Window& window) {
  // Long enough for any usual scrape interval to see a series' last value.
  constexpr uint64_t kept_ns = 180'000'000'000;
  const std::string other(other_label);
  series_[other].last_ran_ns = window.elapsed_ns;
  std::erase_if(series_, [&](const auto& entry) {
    return entry.second.last_ran_ns + kept_ns < window.elapsed_ns;
  });
  const References references(window);
  for (const TaskWindow& charged : window.tasks) {
    const bool fits = series_.size() <= limit_ || series_.contains(charged.task.cgroup);
    Series& series = series_[fits ? charged.task.cgroup : other];
    series.usage += usage_of(charged.activity, references.of(charged.cpu), run_);
    series.last_ran_ns = window.elapsed_ns;
  }
}

}  // namespace corebusy
