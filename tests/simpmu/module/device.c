// SPDX-License-Identifier: GPL-2.0
// /dev/simpmu, through which the load program makes the requests of requests.h.
#include <linux/delay.h>
#include <linux/miscdevice.h>

#include "requests.h"
#include "simpmu.h"

enum { MAX_VALUE = 10000 };

static void stay_in_interrupt(void* microseconds) { udelay((unsigned long)microseconds); }

static long serve_request(struct file* file, unsigned int request, unsigned long value) {
  if (value > MAX_VALUE) return -EINVAL;
  switch (request) {
    case SIMPMU_SET_TASK_MHZ:
      activity_set_task_mhz(value);
      return 0;
    case SIMPMU_SLOW_IPI:
      return smp_call_function_single(nr_cpu_ids - 1, stay_in_interrupt, (void*)value, false);
    case SIMPMU_WARN:
      WARN_ON(true);
      return 0;
    case SIMPMU_OOPS:
      return READ_ONCE(*(long*)value);
  }
  return -ENOTTY;
}

int device_start(void) {
  static const struct file_operations operations = {.unlocked_ioctl = serve_request};
  static struct miscdevice device = {MISC_DYNAMIC_MINOR, "simpmu", &operations};
  return misc_register(&device);
}
