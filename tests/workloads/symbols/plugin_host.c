// usage: plugin_host SECONDS PLUGIN...
// Loads, runs and unloads each plugin in turn, so they usually land on the same addresses.
#include <dlfcn.h>
#include <stdlib.h>

#include "oracle.h"

int main(int argc, char** argv) {
  if (argc < 3) errx(2, "needs SECONDS PLUGIN...");
  double started = start_report();
  for (int i = 2; i < argc; i++) {
    void* plugin = dlopen(argv[i], RTLD_NOW);
    void* run = plugin ? dlsym(plugin, "plugin_run") : NULL;
    if (!run) errx(1, "%s", dlerror());
    ((void (*)(double))run)(atof(argv[1]));
    dlclose(plugin);
  }
  finish_report(started);
}
