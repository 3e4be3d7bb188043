#include "report/tally.hpp"

#include "model/formulas.hpp"
#include "report/descriptor.hpp"
#include "report/finish.hpp"
#include "report/time_gatherer.hpp"

namespace corebusy {
namespace {

// Watts are joules over the whole time, of which a package may have been measured for only part.
Usage with_energy_of_whole_time(Usage usage, const Run& run, double duration_ns) {
  for (size_t i = 0; i < usage.sensors.size() && usage.partial; i++) {
    const Sensor* sensor = find_sensor(run.sensors[i]);
    if (sensor == nullptr || sensor->kind != Sensor::Kind::Joules) continue;
    usage.sensors[i].sum *= ratio(duration_ns, usage.sensors[i].span_ns).value_or(0);
  }
  return usage;
}

void add_cpu(Usage& sums, const Usage& window) {
  sums += window;
  for (size_t i = 0; i < sums.sensors.size(); i++) {
    const bool was_read = i < window.sensors.size() && window.sensors[i].span_ns > 0;
    sums.sensors[i].measured = sums.sensors[i].sum;
    sums.sensors[i].latest = was_read ? Figure(window.sensors[i].highest) : std::nullopt;
  }
}

}  // namespace

Tally::Tally(const Run& run, const ViewOptions& options, Limits limits)
    : scope_{run, options, options.row_kind(run), limits}, layout_(lay_out_view(run, options)) {
  period_.unavailable = run.unavailable;
  clear();
}

void Tally::clear() {
  period_.unavailable.resize(scope_.run.unavailable.size());
  period_ = {.unavailable = std::move(period_.unavailable)};
  cpus_.clear();
  const auto make =
      scope_.options.has(Key::Time) ? time_gatherer : scope_.options.descriptor().gatherer;
  if (make != nullptr) gatherer_ = make(scope_);
}

void Tally::add(const Window& window) {
  period_.add(window);
  for (const CpuWindow& cpu : window.cpus) {
    CpuSum& sum = cpus_[cpu.place.cpu];
    sum.place = cpu.place;
    add_cpu(sum.usage, usage_of(cpu, scope_.run));
  }
  if (gatherer_) gatherer_->add(window, cpus_);
}

Report Tally::report() const {
  Report report = empty_report(scope_.run, scope_.options, layout_);
  report.period = period_;
  report.cpus.reserve(cpus_.size());
  for (const auto& [id, cpu] : cpus_) {
    report.cpus.push_back(
        {.key = {.cpu = id},
         .usage = with_energy_of_whole_time(cpu.usage, scope_.run, period_.duration_ns),
         .cpus = 1});
    report.all_cpus.usage += report.cpus.back().usage;
  }
  if (gatherer_) gatherer_->fill(report, cpus_);
  report.total.usage.partial = report.all_cpus.usage.partial;
  report.total.cpus = report.all_cpus.cpus = cpus_.size();
  finish_report(report);
  return report;
}

}  // namespace corebusy
