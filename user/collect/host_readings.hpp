#pragma once

#include <map>

#include "collect/plan.hpp"
#include "host/cpu_statistics.hpp"
#include "model/window.hpp"
#include "perf/perf_event.hpp"

namespace corebusy {

// What is read without BPF: steal time, interrupt counts, and the optional sensors.
class HostReadings {
 public:
  HostReadings(const Host& host, const Plan& plan, const std::vector<Place>& cpus);

  [[nodiscard]] const std::vector<Note>& unavailable() const { return unavailable_; }
  // Right after the first edge, so that the first window's readings cover just its time.
  void start();
  void collect(bool is_last, Window& window);
  // After CPUs came or went, as a package's events may now belong on another.
  void open_sensors(const std::vector<Place>& cpus);

 private:
  struct Meter {
    uint32_t sensor = 0;
    std::string file;  // for a temperature
    PerfEvent event;
    double scale = 1;
    Count last;
  };

  std::string open_sensor(uint32_t index, const std::vector<Place>& cpus);
  std::optional<double> read(Meter& meter, const CpuWindow& cpu, const Window& window) const;
  void add_steal(Window& window);
  void add_interrupts(Window& window);

  const Host& host_;
  std::vector<std::string> sensors_;
  bool reads_interrupts_;
  uint64_t steal_every_ns_;
  std::optional<uint32_t> interrupt_sensor_;
  std::map<int, std::vector<Meter>> meters_;
  std::map<int, uint64_t> last_steal_ns_;
  uint64_t steal_elapsed_ns_ = 0;
  std::map<int, InterruptCounts> last_interrupts_;
  std::vector<Note> unavailable_;
};

}  // namespace corebusy
