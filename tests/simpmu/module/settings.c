// SPDX-License-Identifier: GPL-2.0
// The module's parameters. The writable ones can change while the guest runs.
#include "simpmu.h"

struct settings settings = {.aperf = true,
                            .ref_cycles = true,
                            .tsc_mhz = 2000,
                            .mhz = {[0 ... MAX_CPUS - 1] = 3000},
                            .duty = 100,
                            .counters = 4,
                            .width = 48};

static int set_event_presence(const char* text, const struct kernel_param* parameter) {
  return param_set_bool(text, parameter) ?: refresh_event_files();
}
static const struct kernel_param_ops presence = {.set = set_event_presence, .get = param_get_bool};

static int set_task_mhz(const char* text, const struct kernel_param* parameter) {
  u16 mhz;
  const int error = kstrtou16(text, 10, &mhz);
  if (!error) activity_set_task_mhz(mhz);
  return error;
}
static const struct kernel_param_ops of_the_writer = {.set = set_task_mhz};

module_param_cb(task_mhz, &of_the_writer, NULL, 0200);
module_param_named(amd, settings.amd, bool, 0444);
module_param_named(hybrid, settings.hybrid, bool, 0444);
module_param_named(unseen, settings.unseen, bool, 0444);
module_param_named(tsc_mhz, settings.tsc_mhz, uint, 0444);
module_param_named(watchdog_ms, settings.watchdog_ms, uint, 0444);
module_param_cb(aperf, &presence, &settings.aperf, 0644);
module_param_cb(ref_cycles, &presence, &settings.ref_cycles, 0644);
module_param_named(ref_any, settings.ref_any, bool, 0644);
module_param_array_named(mhz, settings.mhz, uint, NULL, 0644);
module_param_named(duty, settings.duty, uint, 0644);
module_param_named(counters, settings.counters, uint, 0644);
module_param_named(width, settings.width, uint, 0644);
module_param_named(nmi_us, settings.nmi_us, uint, 0644);
