#include "model/histogram.hpp"

#include <algorithm>
#include <numeric>

#include "bpf/shared.h"

namespace corebusy {

uint64_t nmi_bucket_floor(size_t index) {
  constexpr uint64_t steps = 1 << CB_NMI_STEP_BITS;
  return index < steps ? index : (steps + index % steps) << (index / steps - 1);
}

void Histogram::add(size_t index, uint64_t count) {
  index = std::min<size_t>(index, CB_NMI_BUCKETS - 1);
  counts_.resize(std::max(counts_.size(), index + 1));
  counts_[index] += count;
}

Histogram& Histogram::operator+=(const Histogram& other) {
  for (size_t index = other.counts_.size(); index-- > 0;) add(index, other.counts_[index]);
  return *this;
}

std::optional<double> Histogram::percentile(double percent) const {
  const double rank = std::accumulate(counts_.begin(), counts_.end(), 0.0) * percent / 100;
  double seen = 0;
  for (size_t index = 0; index < counts_.size(); index++) {
    seen += counts_[index];
    if (seen > 0 && seen >= rank) {
      return (nmi_bucket_floor(index) + nmi_bucket_floor(index + 1) - 1) / 2.0;
    }
  }
  return std::nullopt;
}

uint64_t Histogram::count_below(uint64_t ns) const {
  uint64_t count = 0;
  for (size_t index = 0; index < counts_.size() && nmi_bucket_floor(index) < ns; index++) {
    count += counts_[index];
  }
  return count;
}

}  // namespace corebusy
