// Spins in the C library's memcpy, which in musl is assembly without a size.
#include <string.h>
#include <time.h>

static char from[1 << 20], to[1 << 20];

int main(void) {
  while (clock() < CLOCKS_PER_SEC / 4) {
    for (int i = 0; i < 50; i++) memcpy(to, from, sizeof to);
  }
}
