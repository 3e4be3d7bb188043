#include "report/noise.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace corebusy {
namespace {

// The probability that t lies within ±sqrt(degrees) × tan(angle): a finite series in the cosine.
double student_share_within(int degrees, double angle) {
  const bool is_odd = degrees % 2 == 1;
  const double cosine = std::cos(angle);
  double sum = 0;
  double term = is_odd ? cosine : 1;
  for (int power = is_odd ? 1 : 0; power <= degrees - 2; power += 2) {
    sum += term;
    term *= cosine * cosine * (power + 1) / (power + 2);
  }
  sum *= std::sin(angle);
  return is_odd ? (angle + sum) * 2 / std::numbers::pi : sum;
}

}  // namespace

void Moments::add(double value) {
  count++;
  sum += value;
  squares += value * value;
}

double Moments::variance() const { return std::max(squares - sum * mean(), 0.0) / (count - 1); }

double student_limit(int degrees, double probability) {
  double low = 0;
  double high = std::numbers::pi / 2;
  for (int halving = 0; halving < 50; halving++) {
    const double angle = (low + high) / 2;
    (student_share_within(degrees, angle) < 1 - probability ? low : high) = angle;
  }
  return std::sqrt(degrees) * std::tan(high);
}

Figure NoiseTest::noise(const Moments& first, const Moments& second, double resolution) {
  // Clocks, caches and neighbours change between two recordings, and more runs do not undo that.
  constexpr double drift = 0.025;
  constexpr double most_degrees = 200;  // beyond that, the limit hardly falls
  if (first.count < 2 || second.count < 2) return std::nullopt;
  const auto variance_of_mean = [&](const Moments& runs) {
    return std::max(runs.variance(), resolution * resolution) / runs.count;
  };
  const double a = variance_of_mean(first);
  const double b = variance_of_mean(second);
  const double welch_degrees =
      ratio((a + b) * (a + b), a * a / (first.count - 1) + b * b / (second.count - 1)).value_or(1);
  const int degrees = static_cast<int>(std::clamp(welch_degrees + 1e-6, 1.0, most_degrees));
  const auto [limit, is_new] = limits_.try_emplace(degrees);
  if (is_new) limit->second = student_limit(degrees, false_alarms_);
  return std::hypot(limit->second * std::sqrt(a + b), drift * first.mean());
}

}  // namespace corebusy
