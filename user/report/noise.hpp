// Tells a real difference between two sets of runs from chance.
#pragma once

#include <map>

#include "model/usage.hpp"

namespace corebusy {

// One figure over several runs.
struct Moments {
  double count = 0;
  double sum = 0;
  double squares = 0;

  void add(double value);
  [[nodiscard]] double mean() const { return sum / count; }
  [[nodiscard]] double variance() const;
};

// The value that the magnitude of Student's t exceeds with this probability.
double student_limit(int degrees, double probability);

// Welch's test, with an allowance for the machine's drift between the two sets.
class NoiseTest {
 public:
  // `false_alarms` is the probability that equal programs differ by more than the noise.
  explicit NoiseTest(double false_alarms) : false_alarms_(false_alarms) {}

  // How far apart the means can be by chance. Unknown with fewer than two runs on either side.
  // `resolution` is the smallest step of the figure: runs that agree exactly still differ by that.
  Figure noise(const Moments& first, const Moments& second, double resolution = 0);

 private:
  double false_alarms_;
  std::map<int, double> limits_;  // by degrees of freedom
};

}  // namespace corebusy
