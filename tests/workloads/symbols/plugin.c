// Built twice, with HOT as alpha_hot and as beta_hot: other names at the same offsets.
#include "oracle.h"

void HOT(void) { BURN(); }

void plugin_run(double seconds) { repeat_until(now() + seconds, HOT); }
