#include <gmock/gmock.h>

#include "format/prometheus.hpp"
#include "shown.hpp"

namespace corebusy {
namespace {

const Run with_sensors{.sensors = {"pkg_watts", "c6_percent", "pkg_temp_c", "smi_count"}};

// Two sockets of one core, whose first thread carries the readings.
Window two_sockets(double joules, double degrees) {
  Window window = window_of({});
  for (const int id : {0, 1, 64, 65}) window.cpus.push_back(cpu_with(id, running(3000, 0.1)));
  constexpr double ticks = fed_tsc_mhz * 1e6;
  window.cpus[0].sensors = {{0, joules}, {1, 0.8 * ticks}, {2, degrees}, {3, 1}};
  window.cpus[2].sensors = {{0, 100}, {1, 0.4 * ticks}, {2, 60}, {3, 2}};
  return window;
}

TEST(Sensors, WattsAddUpResidencyIsAShareAndTemperatureTheHighest) {
  const Shown shown(with_sensors, stat_by("socket"), {two_sockets(40, 71), two_sockets(60, 55)});
  const char* fields = "pkg_watts c6_percent pkg_temp_c smi_count";
  EXPECT_EQ(shown.rows(fields), (Lines{"50 80 71 2", "100 40 60 4"}));
  EXPECT_EQ(shown.total(fields), "150 60 71 6");
}

TEST(Sensors, ExportHasWhatWasMeasuredAndTheLatestTemperature) {
  Window suspended = two_sockets(40, 50);
  for (CpuWindow& cpu : suspended.cpus) cpu.partial = true;
  const Shown shown(with_sensors, view_by(View::Nmi, ""),
                    {two_sockets(40, 71), suspended, two_sockets(60, 55)});
  const std::string text = render_prometheus(shown.report, nullptr);
  for (const char* line :
       {R"(corebusy_cpu_pkg_joules_total{cpu="0"} 100)",
        R"(corebusy_cpu_c6_seconds_total{cpu="0"} 1.6)", R"(corebusy_cpu_smis_total{cpu="64"} 4)",
        R"(corebusy_cpu_pkg_temp_celsius{cpu="0"} 55)",
        "# TYPE corebusy_cpu_pkg_temp_celsius gauge"}) {
    EXPECT_THAT(text, testing::HasSubstr(fmt::format("\n{}\n", line)));
  }
  EXPECT_THAT(text, testing::Not(testing::HasSubstr(R"(joules_total{cpu="1"})")));
}

TEST(Sensors, ACpuThatCarriesNoReadingHasNone) {
  EXPECT_EQ(Shown(with_sensors, stat_by("cpu"), {two_sockets(40, -5)}).rows("pkg_watts pkg_temp_c"),
            (Lines{"40 -5", "- -", "100 60", "- -"}));
}

TEST(Sensors, AWindowThatIsLeftOutDoesNotLowerTheWatts) {
  Window suspended = two_sockets(40, 50);
  for (CpuWindow& cpu : suspended.cpus) cpu.partial = true;
  const Shown shown(with_sensors, stat_by("socket"), {two_sockets(40, 50), suspended});
  EXPECT_EQ(shown.rows("pkg_watts c6_percent"), (Lines{"40 80", "100 40"}));
}

}  // namespace
}  // namespace corebusy
