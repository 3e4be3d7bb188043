// Calls a library function that does almost nothing, so that its call stub gets samples.
#include <stdlib.h>
#include <time.h>

int main(void) {
  volatile long sum = 0;
  while (clock() < CLOCKS_PER_SEC / 4) {
    for (int i = 0; i < 1000000; i++) sum = labs(i);
  }
  return sum < 0;
}
