// Spins in a function whose unwind table has the instructions RULES, which are false.
#include <time.h>

volatile long sink;

__attribute__((noipa)) void liar(void) {
  __asm__ volatile(RULES);
  for (int i = 0; i < 100000; i++) sink += i;
}

int main(void) {
  while (clock() < CLOCKS_PER_SEC / 10) liar();
}
