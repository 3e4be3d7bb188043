#include "model/event_rates.hpp"

#include <algorithm>
#include <array>

namespace corebusy {
namespace {

struct Share {
  std::string_view event;
  std::string_view base;
  double scale;
  std::string_view unit;
  std::string_view field{};  // of its column, if it has one here
  std::string_view heading{};
};

constexpr auto shares = std::to_array<Share>({
    {"stalled-cycles-frontend", "cycles", 100, "% frontend cycles idle"},
    {"stalled-cycles-backend", "cycles", 100, "% backend cycles idle"},
    {"instructions", "cycles", 1, "insn per cycle"},
    {"branch-misses", "branches", 100, "% of all branches", "branch_miss_percent", "BRANCH MISS%"},
    {"cache-misses", "cache-references", 100, "% of all cache refs", "cache_miss_percent",
     "CACHE MISS%"},
    {"L1-dcache-load-misses", "L1-dcache-loads", 100, "% of all L1-dcache loads",
     "l1_dcache_miss_percent", "L1D MISS%"},
    {"LLC-load-misses", "LLC-loads", 100, "% of all LLC loads", "llc_miss_percent", "LLC MISS%"},
    {"dTLB-load-misses", "dTLB-loads", 100, "% of all dTLB loads", "dtlb_miss_percent",
     "DTLB MISS%"},
});

std::string_view stem_of(std::string_view name) { return name.substr(0, name.find(':')); }

std::string with_modifiers_of(std::string_view name, std::string_view stem) {
  return std::string(stem).append(name.substr(stem_of(name).size()));
}

const Share* share_of(std::string_view name) {
  const auto* found = std::ranges::find(shares, stem_of(name), &Share::event);
  return found == shares.end() ? nullptr : found;
}

Figure count_of(std::span<const std::string> names, const Usage& usage, std::string_view name) {
  const size_t index = std::ranges::find(names, name) - names.begin();
  return index < names.size() && index < usage.events.size() ? usage.events[index].count()
                                                             : Figure{};
}

Metric prefixed_rate(double per_second) {
  std::string prefix;
  for (const char* next : {"K", "M", "G"}) {
    if (per_second <= 1000) break;
    per_second /= 1000;
    prefix = next;
  }
  return {per_second, 3, prefix + "/cpu-sec"};
}

std::vector<Metric> metrics_of(const EventRate& event, std::span<const std::string> names,
                               const Usage& usage, double duration_ns) {
  std::vector<Metric> metrics;
  const auto add = [&](Figure value, int decimals, std::string_view unit) {
    if (value) metrics.push_back({*value, decimals, std::string(unit)});
  };
  const auto sibling = [&](std::string_view stem) {
    return count_of(names, usage, with_modifiers_of(event.name, stem));
  };
  if (event.is_clock) add(ratio(event.count, duration_ns), 3, "CPUs utilized");
  if (stem_of(event.name) == "cycles") add(ratio(event.per_cpu_sec, 1e9), 3, "GHz");
  if (const Share* share = share_of(event.name)) {
    add(ratio(event.count, sibling(share->base), share->scale), 2, share->unit);
  }
  if (metrics.empty() && event.per_cpu_sec) metrics.push_back(prefixed_rate(*event.per_cpu_sec));
  if (stem_of(event.name) == "instructions") {
    const Figure stalled =
        std::max(sibling("stalled-cycles-frontend"), sibling("stalled-cycles-backend"));
    add(ratio(stalled, event.count), 2, "stalled cycles per insn");
  }
  return metrics;
}

}  // namespace

bool is_clock_event(std::string_view name) {
  return stem_of(name) == "cpu-clock" || stem_of(name) == "task-clock";
}

bool is_run_time(std::string_view name) {
  return name == "duration_time" || name == "user_time" || name == "system_time";
}

std::string ratio_base(std::string_view name) {
  const Share* share = share_of(name);
  return share != nullptr ? with_modifiers_of(name, share->base) : "";
}

std::vector<MissShare> miss_shares(std::span<const std::string> names) {
  std::vector<MissShare> found;
  for (size_t misses = 0; misses < names.size(); misses++) {
    const Share* share = share_of(names[misses]);
    if (share == nullptr || share->field.empty()) continue;
    const size_t all = std::ranges::find(names, ratio_base(names[misses])) - names.begin();
    if (all < names.size()) found.push_back({share->field, share->heading, misses, all});
  }
  return found;
}

Figure per_cpu_sec(const EventUsage& event, const Usage& usage, bool is_sampled) {
  return ratio(event.count(), is_sampled ? usage.cpu_ns : event.enabled_ns, 1e9);
}

std::vector<EventRate> event_rates(std::span<const std::string> names, const Usage& usage,
                                   double duration_ns, bool is_sampled) {
  std::vector<EventRate> rates;
  rates.reserve(names.size());
  for (size_t i = 0; i < names.size(); i++) {
    const EventUsage sums = i < usage.events.size() ? usage.events[i] : EventUsage{};
    EventRate rate{.name = names[i],
                   .is_clock = is_clock_event(names[i]),
                   .supported = sums.enabled_ns > 0,
                   .count = sums.count(),
                   .per_cpu_sec = per_cpu_sec(sums, usage, is_sampled),
                   .running_percent = ratio(sums.running_ns, sums.enabled_ns, 100),
                   .running_ns = sums.running_ns};
    rate.metrics = metrics_of(rate, names, usage, duration_ns);
    rates.push_back(std::move(rate));
  }
  return rates;
}

Figure instructions_per_cycle(std::span<const std::string> names, const Usage& usage) {
  for (const std::string& name : names) {
    if (stem_of(name) != "instructions") continue;
    return ratio(count_of(names, usage, name), count_of(names, usage, ratio_base(name)));
  }
  return std::nullopt;
}

}  // namespace corebusy
