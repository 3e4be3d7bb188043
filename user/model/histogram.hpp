#pragma once

#include <cstdint>
#include <optional>
#include <vector>

namespace corebusy {

// The least duration in a bucket. Each power of two has eight buckets, so a bucket's middle is
// within 6.25% of all that it holds.
uint64_t nmi_bucket_floor(size_t index);

struct Bucket {
  uint32_t index = 0;
  uint64_t count = 0;
};

class Histogram {
 public:
  void add(size_t index, uint64_t count);
  Histogram& operator+=(const Histogram& other);

  [[nodiscard]] std::optional<double> percentile(double percent) const;
  // How many are under `ns`, which must be a bucket's floor, as every power of two is.
  [[nodiscard]] uint64_t count_below(uint64_t ns) const;
  [[nodiscard]] const std::vector<uint64_t>& counts() const { return counts_; }

 private:
  std::vector<uint64_t> counts_;
};

}  // namespace corebusy
