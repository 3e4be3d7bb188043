#include "report/repeats.hpp"

#include <algorithm>
#include <cmath>

#include "report/noise.hpp"

namespace corebusy {
namespace {

// Gets a figure's value in each run, in rising order.
using Statistic = Figure (*)(const std::vector<double>& values);

Figure least(const std::vector<double>& values) { return values.front(); }

Figure median(const std::vector<double>& values) {
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

Figure error_percent(const std::vector<double>& values) {
  Moments moments;
  for (const double value : values) moments.add(value - values.front());
  return ratio(std::sqrt(moments.variance() / moments.count), moments.mean() + values.front(), 100);
}

// A figure that some run lacks is unknown.
RunFigures summarise(const std::vector<RunFigures>& runs, Statistic statistic) {
  const auto of = [&](const auto& figure_of) -> Figure {
    std::vector<double> values;
    for (const RunFigures& run : runs) {
      const Figure value = std::invoke(figure_of, run);
      if (!value) return std::nullopt;
      values.push_back(*value);
    }
    std::ranges::sort(values);
    return statistic(values);
  };
  RunFigures summary{of(&RunFigures::elapsed_s), of(&RunFigures::user_s), of(&RunFigures::system_s),
                     of(&RunFigures::cpu_time_s), of(&RunFigures::freq_mhz)};
  for (size_t event = 0; event < runs.front().events.size(); event++)
    summary.events.push_back(of([&](const RunFigures& run) { return run.events[event]; }));
  return summary;
}

}  // namespace

std::optional<Report> Repeats::add(const Window& window) {
  current_.add(window);
  if (!window.command) return std::nullopt;
  Report report = current_.report();
  const Usage& usage = report.total.usage;
  const CommandResult& command = *window.command;
  runs_.push_back({command.elapsed_ns / 1e9, command.user_ns / 1e9, command.system_ns / 1e9,
                   usage.cpu_ns / 1e9, usage.freq_mhz()});
  for (const EventRate& event : report.events_of(report.total))
    runs_.back().events.push_back(event.count);
  current_.clear();
  return report;
}

std::optional<Spread> Repeats::spread() const {
  if (runs_.size() < 2) return std::nullopt;
  const RunFigures errors = summarise(runs_, error_percent);
  return Spread{errors.elapsed_s,
                errors.cpu_time_s,
                errors.freq_mhz,
                errors.events,
                summarise(runs_, least),
                summarise(runs_, median),
                runs_};
}

}  // namespace corebusy
