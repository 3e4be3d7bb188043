// usage: spin_pie|spin_no_pie SECONDS
#include <stdlib.h>

#include "oracle.h"

// Static, so that it is in the symbol table but not among the dynamic symbols.
static void hot(void) { BURN(); }

int main(int argc, char** argv) {
  if (argc != 2) errx(2, "needs SECONDS");
  double started = start_report();
  repeat_until(started + atof(argv[1]), hot);
  finish_report(started);
}
