#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <string_view>

namespace corebusy {

// An optional column that is read only when asked for.
struct Sensor {
  enum class Kind {
    Interrupts,   // from /proc/interrupts
    Count,        // the rest are perf events
    Joules,       // shown as watts
    Residency,    // in TSC ticks, shown as a share of the time
    Temperature,  // from hwmon, shown as the highest
  };

  std::string_view field;
  std::string_view heading;
  Kind kind;
  std::string_view source;  // an event; for a temperature, "core" or "package"
  std::string_view metric;  // in Prometheus, after "corebusy_cpu_"
};

inline constexpr auto sensor_table = std::to_array<Sensor>({
    {"irq_count", "IRQs", Sensor::Kind::Interrupts, "", "irqs_total"},
    {"smi_count", "SMIs", Sensor::Kind::Count, "msr/smi/", "smis_total"},
    {"pkg_watts", "PKG W", Sensor::Kind::Joules, "power/energy-pkg/", "pkg_joules_total"},
    {"ram_watts", "RAM W", Sensor::Kind::Joules, "power/energy-ram/", "ram_joules_total"},
    {"c1_percent", "C1%", Sensor::Kind::Residency, "cstate_core/c1-residency/", "c1_seconds_total"},
    {"c3_percent", "C3%", Sensor::Kind::Residency, "cstate_core/c3-residency/", "c3_seconds_total"},
    {"c6_percent", "C6%", Sensor::Kind::Residency, "cstate_core/c6-residency/", "c6_seconds_total"},
    {"c7_percent", "C7%", Sensor::Kind::Residency, "cstate_core/c7-residency/", "c7_seconds_total"},
    {"pkg_c2_percent", "PC2%", Sensor::Kind::Residency, "cstate_pkg/c2-residency/",
     "pkg_c2_seconds_total"},
    {"pkg_c3_percent", "PC3%", Sensor::Kind::Residency, "cstate_pkg/c3-residency/",
     "pkg_c3_seconds_total"},
    {"pkg_c6_percent", "PC6%", Sensor::Kind::Residency, "cstate_pkg/c6-residency/",
     "pkg_c6_seconds_total"},
    {"pkg_c7_percent", "PC7%", Sensor::Kind::Residency, "cstate_pkg/c7-residency/",
     "pkg_c7_seconds_total"},
    {"core_temp_c", "CORE C", Sensor::Kind::Temperature, "core", "core_temp_celsius"},
    {"pkg_temp_c", "PKG C", Sensor::Kind::Temperature, "package", "pkg_temp_celsius"},
});

// Null if there is none of that name.
inline const Sensor* find_sensor(std::string_view field) {
  const auto* found = std::ranges::find(sensor_table, field, &Sensor::field);
  return found == sensor_table.end() ? nullptr : found;
}

struct SensorUsage {
  double sum = 0;
  double span_ns = 0;  // of the CPUs that carry the sensor; 0 if none does
  double highest = 0;
  // For export, and only of single CPUs: the sum without estimates, and the last reading.
  double measured = 0;
  std::optional<double> latest;

  SensorUsage& operator+=(const SensorUsage& other) {
    if (other.span_ns > 0) highest = span_ns > 0 ? std::max(highest, other.highest) : other.highest;
    sum += other.sum;
    span_ns += other.span_ns;
    return *this;
  }
};

}  // namespace corebusy
