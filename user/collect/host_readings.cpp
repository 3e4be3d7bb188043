#include "collect/host_readings.hpp"

#include "base/clock.hpp"
#include "base/error.hpp"
#include "host/temperatures.hpp"
#include "model/quantities.hpp"
#include "model/usage.hpp"

namespace corebusy {

HostReadings::HostReadings(const Host& host, const Plan& plan, const std::vector<Place>& cpus)
    : host_(host),
      sensors_(plan.sensors),
      reads_interrupts_(plan.kernel_nmi_counts),
      steal_every_ns_(plan.reports_are_brief ? second_ns : shortest_steal_ns) {
  open_sensors(cpus);
  last_steal_ns_ = steal_ns(host_);
}

void HostReadings::start() {
  for (auto& [cpu, meters] : meters_) {
    for (Meter& meter : meters) {
      if (meter.event) meter.last = meter.event.read().value_or(Count{});
    }
  }
  if (reads_interrupts_) last_interrupts_ = interrupt_counts(host_);
}

void HostReadings::open_sensors(const std::vector<Place>& cpus) {
  meters_.clear();
  unavailable_.clear();
  for (uint32_t index = 0; index < sensors_.size(); index++) {
    std::string reason = open_sensor(index, cpus);
    if (!reason.empty()) unavailable_.push_back({sensors_[index], std::move(reason)});
  }
}

// Returns why it is on none of the CPUs, or nothing.
std::string HostReadings::open_sensor(uint32_t index, const std::vector<Place>& cpus) {
  const Sensor& sensor = *find_sensor(sensors_[index]);
  if (sensor.kind == Sensor::Kind::Interrupts) {
    interrupt_sensor_ = index;
    reads_interrupts_ = true;
    return "";
  }
  if (sensor.kind == Sensor::Kind::Temperature) {
    const auto files = temperature_files(host_, cpus, sensor.source == "core");
    for (const auto& [cpu, file] : files) meters_[cpu].push_back({.sensor = index, .file = file});
    return files.empty() ? "no coretemp or k10temp sensor gives it" : "";
  }
  // The PMU names one CPU of each core or package, so that each is counted once.
  const EventSpec spec = parse_event(host_, sensor.source);
  std::string reason =
      spec.missing.empty() ? "it counts only on CPU " + cpu_list_text(spec.cpus) : spec.missing;
  for (const Place& place : cpus) {
    if (!spec.is_on_cpu(place.cpu)) continue;
    Meter meter{.sensor = index,
                .event = PerfEvent(attributes_for(spec, {}, place.cpu), place.cpu),
                .scale = spec.scale};
    if (!meter.event) {
      if (!reason.empty()) reason = error_text(meter.event.error());
      continue;
    }
    reason.clear();
    meter.last = meter.event.read().value_or(Count{});
    meters_[place.cpu].push_back(std::move(meter));
  }
  return reason;
}

std::optional<double> HostReadings::read(Meter& meter, const CpuWindow& cpu,
                                         const Window& window) const {
  if (!meter.event) return ratio(host_.number<double>(meter.file), 1000);
  const auto count = meter.event.read();
  if (!count) return std::nullopt;
  const Count last = std::exchange(meter.last, *count);
  const double amount = growth(count->value, last.value) * meter.scale;
  const Sensor::Kind kind = find_sensor(sensors_[meter.sensor])->kind;
  if (kind == Sensor::Kind::Count) return amount;
  // It is read a varying time after the edge, so only its rate holds. That is multiplied by the
  // time which a report divides by.
  return ratio(amount, growth(count->enabled_ns, last.enabled_ns),
               kind == Sensor::Kind::Joules ? window.duration_ns : cpu.activity.span_ns);
}

void HostReadings::add_steal(Window& window) {
  std::map<int, uint64_t> steal = steal_ns(host_);
  for (CpuWindow& cpu : window.cpus) {
    const int id = cpu.place.cpu;
    if (!steal.contains(id) || !last_steal_ns_.contains(id)) continue;
    cpu.steal_span_ns = window.elapsed_ns - steal_elapsed_ns_;
    cpu.steal_ns = std::min(growth(steal[id], last_steal_ns_[id]), cpu.steal_span_ns);
  }
  last_steal_ns_ = std::move(steal);
  steal_elapsed_ns_ = window.elapsed_ns;
}

void HostReadings::add_interrupts(Window& window) {
  std::map<int, InterruptCounts> counts = interrupt_counts(host_);
  for (CpuWindow& cpu : window.cpus) {
    const int id = cpu.place.cpu;
    if (!counts.contains(id) || !last_interrupts_.contains(id)) continue;
    const InterruptCounts& now = counts[id];
    const InterruptCounts& last = last_interrupts_[id];
    if (now.nmis && last.nmis) cpu.kernel_nmi_count = *now.nmis - *last.nmis;
    // The sum falls when a device goes away, and takes its row along.
    const auto all = static_cast<int32_t>(now.all - last.all);
    if (interrupt_sensor_ && all >= 0)
      cpu.sensors.push_back({*interrupt_sensor_, static_cast<double>(all)});
  }
  last_interrupts_ = std::move(counts);
}

void HostReadings::collect(bool is_last, Window& window) {
  if (reads_interrupts_) add_interrupts(window);
  const uint64_t unread_ns = window.elapsed_ns - steal_elapsed_ns_;
  const bool is_due = unread_ns >= steal_every_ns_ || window.duration_ns >= shortest_steal_ns;
  if (is_due || (is_last && window.elapsed_ns >= shortest_steal_ns)) add_steal(window);
  for (CpuWindow& cpu : window.cpus) {
    const auto meters = meters_.find(cpu.place.cpu);
    if (meters == meters_.end()) continue;
    for (Meter& meter : meters->second) {
      if (const auto value = read(meter, cpu, window))
        cpu.sensors.push_back({meter.sensor, *value});
    }
  }
}

}  // namespace corebusy
