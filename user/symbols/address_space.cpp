#include "symbols/address_space.hpp"

#include <algorithm>

#include "symbols/code_file.hpp"

namespace corebusy {
namespace {

// Unmapping is not announced, so regions pile up. No process has more than this at one time.
constexpr size_t max_regions = 65536;
constexpr size_t usual_regions = 8;
constexpr ptrdiff_t max_covered_regions = 4096;

Region part_of(Region region, uint64_t start, uint64_t end) {
  region.start = std::max(region.start, start);
  region.end = std::min(region.end, end);
  return region;
}

}  // namespace

std::vector<Region>::const_iterator AddressSpace::first_ending_after(uint64_t address) const {
  return std::ranges::upper_bound(current_, address, {}, &Region::end);
}

bool AddressSpace::add(const Region& region) {
  may_have_generated_code_ |= !region.file || region.file->may_be_generated();
  current_.reserve(usual_regions);
  const auto first = first_ending_after(region.start);
  if (first == current_.end() || first->start >= region.end) {
    current_.insert(first, region);
    return false;
  }
  // JIT compilers announce the same pages over and over.
  if (first->start <= region.start && first->end >= region.end && first->means_same_as(region)) {
    return false;
  }
  bool meaning_changed = false;
  std::vector<Region> replacement{region};
  auto last = first;
  for (; last != current_.end() && last->start < region.end; ++last) {
    meaning_changed |= !last->means_same_as(region);
    covered_.push_back({part_of(*last, region.start, region.end), region.since_ns});
    if (last->start < region.start) {
      replacement.insert(replacement.begin(), part_of(*last, last->start, region.start));
    }
    if (last->end > region.end) replacement.push_back(part_of(*last, region.end, last->end));
  }
  current_.insert(current_.erase(first, last), replacement.begin(), replacement.end());
  if (std::ssize(covered_) > max_covered_regions) {
    covered_.erase(covered_.begin(), covered_.end() - max_covered_regions / 2);
  }
  return meaning_changed;
}

const Region* AddressSpace::find(uint64_t address, uint64_t time_ns) const {
  const auto found = first_ending_after(address);
  if (found == current_.end() || !found->holds(address)) return nullptr;
  if (found->since_ns <= time_ns) return &*found;
  for (const auto& [region, until_ns] : covered_) {
    if (region.holds(address) && region.since_ns <= time_ns && time_ns < until_ns) return &region;
  }
  return nullptr;
}

bool AddressSpace::overlaps(const Region& region) const {
  const auto found = first_ending_after(region.start);
  return found != current_.end() && found->start < region.end;
}

void AddressSpace::forget_before(uint64_t time_ns) {
  std::erase_if(covered_, [&](const Covered& covered) { return covered.until_ns <= time_ns; });
}

bool AddressSpace::is_full() const { return current_.size() >= max_regions; }

}  // namespace corebusy
