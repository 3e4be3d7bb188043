#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/lost_time.hpp"
#include "model/sensors.hpp"
#include "model/sources.hpp"

namespace corebusy {

using Figure = std::optional<double>;

// Unknown, rather than zero or infinite, without a positive divisor.
Figure ratio(Figure dividend, Figure divisor, double scale = 1);

// The kernel gives steal time in steps of 10 ms, which says little about a shorter time than this.
inline constexpr double shortest_steal_ns = 90e6;

struct EventUsage {
  double scaled = 0;
  double enabled_ns = 0;
  double running_ns = 0;
  double counted_ns = 0;  // the enabled time of the parts in which it ran at all

  [[nodiscard]] Figure count() const;
};

// Sums that can be added across CPUs, tasks and windows, whatever their sources. Every figure is
// a ratio of two of them.
struct Usage {
  double wall_ns = 0;
  double unjudged_ns = 0;  // the part of that for which no source gave the busy share
  double busy_ns = 0;
  double cpu_ns = 0;      // the busy time, or for samples the time that they stand for
  double clocked_ns = 0;  // the busy time with a known clock
  double cycles = 0;
  double rated_ns = 0;        // the busy time with a known speed
  double nominal_ns = 0;      // how long that work would take at nominal speed
  double nominal_cycles = 0;  // what the nominal clock would count in nominal_span_ns
  double nominal_span_ns = 0;
  double steal_ns = 0;
  double steal_span_ns = 0;
  double samples = 0;
  double occurrences = 0;  // of Run::sample_on

  double nmi_count = 0;
  double nmi_claimed = 0;
  double nmi_ns = 0;
  double kernel_nmi_count = 0;
  double calls = 0;
  double handled = 0;
  double sampling_calls = 0;
  double sampling_ns = 0;
  double multiplexing_calls = 0;
  double multiplexing_ns = 0;
  double side_band_calls = 0;
  double side_band_ns = 0;
  double max_ns = 0;
  Histogram histogram;
  LostTime lost;

  std::vector<EventUsage> events;
  std::vector<SensorUsage> sensors;

  uint8_t freq_sources = 0;
  uint8_t cpu_sources = 0;
  uint8_t core_busy_sources = 0;
  uint8_t estimated_sources = 0;
  uint8_t stalled_roles = 0;  // a bit for each role that is open but stands still or leaps
  bool has_kernel_nmi_count = false;
  bool partial = false;

  Usage& operator+=(const Usage& other);
  // From the sum of several runs to their mean.
  void divide(double runs);

  [[nodiscard]] Figure freq_mhz() const { return ratio(cycles, clocked_ns, 1000); }
  [[nodiscard]] Figure cpu_percent() const { return ratio(busy_ns, wall_ns - unjudged_ns, 100); }
  [[nodiscard]] Figure core_busy_percent() const { return ratio(nominal_ns, rated_ns, 100); }
  [[nodiscard]] Figure average_mhz() const;
  [[nodiscard]] Figure nominal_mhz() const { return ratio(nominal_cycles, nominal_span_ns, 1000); }
  [[nodiscard]] bool freq_is_estimate() const {
    return (freq_sources & (FromProbe | estimated_sources)) != 0;
  }
  [[nodiscard]] bool core_busy_is_estimate() const {
    return (core_busy_sources & (FromProbe | estimated_sources)) != 0;
  }
  [[nodiscard]] Figure steal_percent(double duration_ns) const;
  // Unknown where the cause cannot be measured. NMIs are the exception: check Run::nmis_observed.
  [[nodiscard]] Figure lost_ns(Cause cause) const;
  // The time lost to all causes that are known.
  [[nodiscard]] Figure lost_ns() const;
  // The running time, split as the kernel's ticks fell.
  [[nodiscard]] Figure user_ns() const;
  [[nodiscard]] Figure system_ns() const;
  // The Source bits of Freq, CPU% and CORE_BUSY%, by field name.
  [[nodiscard]] std::array<std::pair<std::string_view, unsigned>, 3> sources() const {
    return {{{"freq_mhz", freq_sources},
             {"cpu_percent", cpu_sources},
             {"core_busy_percent", core_busy_sources}}};
  }
};

}  // namespace corebusy
