// usage: moved_text SECONDS
// Replaces the page of hot() with an anonymous copy, as programs do to get huge pages, and spins.
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "oracle.h"

enum { PAGE_BYTES = 65536 };  // a multiple of every page size

__attribute__((section("own_page"), aligned(PAGE_BYTES))) static void hot(void) { BURN(); }
// Fills the page, so that no other code is moved.
__asm__(".pushsection own_page, 1, \"ax\"\n.balign 65536\n.popsection");

int main(int argc, char** argv) {
  if (argc != 2) errx(2, "needs SECONDS");
  static char saved[PAGE_BYTES];
  char* page = (char*)hot;
  memcpy(saved, page, sizeof saved);
  const int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED;
  CHECK(mmap(page, sizeof saved, PROT_READ | PROT_WRITE, flags, -1, 0) == page);
  memcpy(page, saved, sizeof saved);
  CHECK(mprotect(page, sizeof saved, PROT_READ | PROT_EXEC) == 0);
  __builtin___clear_cache(page, page + sizeof saved);
  CHECK(write(STDOUT_FILENO, "moved\n", 6) == 6);
  repeat_until(now() + atof(argv[1]), hot);
}
