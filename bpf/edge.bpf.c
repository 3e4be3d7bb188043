// Ends a window on one CPU. The loader runs it there, so all of a CPU's figures share one instant.
// In views per task, the switch hook does this instead.
#include "clocks.h"

HOOK(edge)(__u64* args) {
  struct cb_cpu* cpu = this_cpu();
  if (!cpu) return 0;
  read_clocks(cpu, &cpu->edge.reading);
  cb_for_each_counter(slot, settings.counter_count) {
    read_counter(cpu, slot, &cpu->edge.reading, &cpu->edge.enabled_ns[slot]);
  }
  finish_edge(cpu, args[0]);
  return 0;
}
