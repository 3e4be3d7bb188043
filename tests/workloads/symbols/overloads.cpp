// Spins for equal times in two overloads, and in a function that has none.
#include "oracle.h"

namespace Api {
struct ResponseDispatcher {
  static void send(int /*code*/) { BURN(); }
  static void send(const char* /*text*/) { BURN(); }
  static void dispatch(int /*code*/) { BURN(); }
};
}  // namespace Api

int main() {
  using Api::ResponseDispatcher;
  repeat_until(now() + 0.1, [] { ResponseDispatcher::send(1); });
  repeat_until(now() + 0.1, [] { ResponseDispatcher::send(""); });
  repeat_until(now() + 0.1, [] { ResponseDispatcher::dispatch(1); });
}
