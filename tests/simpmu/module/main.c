// SPDX-License-Identifier: GPL-2.0
// Starts the simulated PMU. It patches the kernel, and can never be unloaded.
#include <linux/dmi.h>

#include "simpmu.h"

#if __has_include(<asm/cpuid/api.h>)
#include <asm/cpuid/api.h>
#endif

// With tcg-cpuid=off, QEMU hides the emulation by giving no hypervisor's name.
static bool is_emulated_by_qemu(void) {
  u32 highest_leaf, name[3];
  cpuid(0x40000000, &highest_leaf, &name[0], &name[1], &name[2]);
  return dmi_match(DMI_SYS_VENDOR, "QEMU") &&
         (!name[0] || memcmp(name, "TCGTCGTCGTCG", sizeof(name)) == 0);
}

static int __init simpmu_start(void) {
  if (!is_emulated_by_qemu() || nr_cpu_ids > MAX_CPUS) return -ENODEV;
  clock_start();
  const int error = overflow_start();
  if (error) return error;
  // The kernel now calls into the module, so a failure can only be reported.
  activity_start();
  WARN_ON(core_pmus_start());
  WARN_ON(free_pmus_start());
  WARN_ON(watchdog_start());
  WARN_ON(truth_start());
  WARN_ON(device_start());
  WARN_ON(unseen_start());
  return 0;
}

module_init(simpmu_start);
MODULE_DESCRIPTION("Simulated x86 PMU for QEMU guests");
MODULE_LICENSE("GPL");
