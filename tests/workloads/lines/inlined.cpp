// Nearly all the time goes to two marked lines, 3 to 1. One is in a function that is inlined twice
// over, below a planner that does nothing itself and calls itself.
#include <cstdlib>

#define KEPT __attribute__((noinline))
#define INLINED __attribute__((always_inline)) inline
#define SPIN(rounds) \
  for (long i = 0; i < (rounds); i++) sink = sink * 3 + i

volatile long sink;

namespace app {

INLINED void mix(long rounds) {
  SPIN(rounds);  // line: mix
}

INLINED void hash(long rounds) {
  mix(rounds);  // line: hash
}

KEPT void scan(long rounds) {
  hash(3 * rounds);  // line: scan
}

KEPT void planner(long rounds, int depth) {
  depth > 0 ? planner(rounds, depth - 1) : scan(rounds);
  sink = 0;
}

KEPT void print(long rounds) {
  SPIN(rounds);  // line: print
}

}  // namespace app

int main(int, char** arguments) {
  // A few long phases, so that no sampling timer can keep step with them.
  const long rounds = std::atol(arguments[1]) * 200'000 / 6;
  for (int turn = 6; turn > 0; turn--) {
    app::planner(rounds, turn % 3);
    app::print(rounds);
  }
}
