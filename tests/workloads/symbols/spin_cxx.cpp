// usage: spin_cxx SECONDS
// Spins in shapes::Spinner<int>::hot().
#include <cstdlib>

#include "oracle.h"

namespace shapes {
template <typename T>
struct Spinner {
  static void hot() { BURN(); }
};
}  // namespace shapes

int main(int argc, char** argv) {
  if (argc != 2) errx(2, "needs SECONDS");
  double started = start_report();
  repeat_until(started + std::atof(argv[1]), shapes::Spinner<int>::hot);
  finish_report(started);
}
