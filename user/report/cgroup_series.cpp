#include "report/cgroup_series.hpp"

#include <cmath>

#include "model/formulas.hpp"
#include "report/row.hpp"

namespace corebusy {

void CgroupSeries::age(const Window& window) {
  // Long enough for any usual scrape interval to see a series' last value.
  constexpr uint64_t kept_ns = 180'000'000'000;
  constexpr double half_life_ns = 30e9;
  series_[std::string(other_label)].last_ran_ns = window.elapsed_ns;
  std::erase_if(series_, [&](const auto& entry) {
    return entry.second.last_ran_ns + kept_ns < window.elapsed_ns;
  });
  const double share_left = std::exp2(-(window.duration_ns / half_life_ns));
  for (auto& [path, series] : series_) series.recent_ns *= share_left;
}

// The busiest first, so that a crowd of tiny jobs cannot keep a busy container out.
void CgroupSeries::admit(const Window& window) {
  constexpr double least_to_displace_ns = 10e6;
  std::map<std::string_view, double> unseen;
  for (const TaskWindow& charged : window.tasks) {
    const auto known = series_.find(charged.task.cgroup);
    (known != series_.end() ? known->second.recent_ns : unseen[charged.task.cgroup]) +=
        charged.activity.busy_ns;
  }
  if (unseen.empty()) return;
  using Weighed = std::pair<double, std::string_view>;
  std::vector<Weighed> newcomers;
  std::vector<Weighed> holders;
  newcomers.reserve(unseen.size());
  for (const auto& [path, busy_ns] : unseen) newcomers.emplace_back(busy_ns, path);
  for (const auto& [path, series] : series_) {
    if (path != other_label) holders.emplace_back(series.recent_ns, path);
  }
  std::ranges::sort(newcomers, std::greater{});
  std::ranges::sort(holders, std::greater{});
  for (const auto& [busy_ns, path] : newcomers) {
    if (series_.size() > limit_) {
      if (holders.empty() || busy_ns < std::max(least_to_displace_ns, 2 * holders.back().first))
        return;
      series_.erase(std::string(holders.back().second));
      holders.pop_back();
      displaced_++;
    }
    series_[std::string(path)].recent_ns = busy_ns;
  }
}

void CgroupSeries::add(const Window& window) {
  age(window);
  admit(window);
  const References references(window);
  for (const TaskWindow& charged : window.tasks) {
    const auto own = series_.find(charged.task.cgroup);
    Series& series = own != series_.end() ? own->second : series_[std::string(other_label)];
    series.usage += usage_of(charged.activity, references.of(charged.cpu), run_);
    series.last_ran_ns = window.elapsed_ns;
  }
}

}  // namespace corebusy
