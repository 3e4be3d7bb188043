#include "report/repeats.hpp"

#include <cmath>

namespace corebusy {

std::optional<Report> Repeats::add(const Window& window) {
  current_.add(window);
  if (!window.command) return std::nullopt;
  Report report = current_.report();
  const Usage& usage = report.total.usage;
  auto& figures = runs_.emplace_back(
      std::vector<Figure>{window.command->elapsed_ns, usage.cpu_ns, usage.freq_mhz()});
  for (const EventRate& event : report.events_of(report.total)) figures.push_back(event.count);
  current_.clear();
  return report;
}

std::optional<Spread> Repeats::spread() const {
  if (runs_.size() < 2) return std::nullopt;
  const auto deviation = [&](size_t figure) -> Figure {
    double sum = 0;
    for (const auto& run : runs_) {
      const Figure value = run[figure];
      if (!value) return std::nullopt;
      sum += *value;
    }
    const double mean = sum / runs_.size();
    double squares = 0;
    for (const auto& run : runs_) squares += std::pow(run[figure].value_or(mean) - mean, 2);
    return ratio(std::sqrt(squares / (runs_.size() - 1) / runs_.size()), mean, 100);
  };
  Spread spread{deviation(0), deviation(1), deviation(2)};
  for (size_t figure = 3; figure < runs_.front().size(); figure++)
    spread.events.push_back(deviation(figure));
  return spread;
}

}  // namespace corebusy
