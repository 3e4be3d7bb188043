#include "report/culprit_list.hpp"

#include <algorithm>
#include <utility>

#include "report/row.hpp"

namespace corebusy {
namespace {

constexpr size_t most_kept = 4096;
constexpr size_t most_named = 10;  // for each cause

// The CPU that had nearly all of the time, or else -1.
int main_cpu(const std::map<int, uint64_t>& ns_by_cpu, uint64_t all_ns) {
  for (const auto& [cpu, ns] : ns_by_cpu) {
    if (ns >= 0.95 * all_ns) return cpu;
  }
  return -1;
}

}  // namespace

void CulpritList::add(const Culprit& culprit) {
  Sum& sum = sums_[{culprit.cause, culprit.name, culprit.cgroup, culprit.is_own}];
  const Culprit earlier = std::exchange(sum.culprit, culprit);
  sum.culprit.ns += earlier.ns;
  sum.culprit.sampled_ns += earlier.sampled_ns;
  sum.ns_by_cpu[culprit.cpu] += culprit.ns;
  if (sums_.size() <= most_kept) return;
  std::vector<uint64_t> times;
  times.reserve(sums_.size());
  for (const auto& [key, each] : sums_) times.push_back(each.culprit.ns);
  std::ranges::nth_element(times, times.begin() + most_kept / 2);
  std::erase_if(sums_,
                [&](const auto& each) { return each.second.culprit.ns <= times[most_kept / 2]; });
}

std::vector<Culprit> CulpritList::main_ones(const Usage& total, double runs) const {
  std::vector<const Sum*> ranked;
  ranked.reserve(sums_.size());
  for (const auto& [key, sum] : sums_) ranked.push_back(&sum);
  std::ranges::stable_sort(ranked, std::greater{}, [](const Sum* sum) { return sum->culprit.ns; });
  std::vector<Culprit> named;
  for (const Cause cause : all_causes) {
    const size_t first = named.size();
    uint64_t left_ns = total.lost_ns(cause).value_or(0) / runs;
    for (const Sum* sum : ranked) {
      if (sum->culprit.cause != cause || named.size() - first == most_named || left_ns == 0)
        continue;
      Culprit& culprit = named.emplace_back(sum->culprit);
      culprit.cpu = main_cpu(sum->ns_by_cpu, culprit.ns);
      culprit.sampled_ns /= runs;
      // Culprits are read a moment after the window ends, so they can exceed their cause's time.
      culprit.ns = std::min<double>(culprit.ns / runs, left_ns);
      left_ns -= culprit.ns;
    }
    constexpr uint64_t rounding_ns = 1000;
    if (named.size() > first && left_ns > rounding_ns)
      named.push_back({.cause = cause, .name = std::string(other_label), .ns = left_ns});
  }
  return named;
}

}  // namespace corebusy
