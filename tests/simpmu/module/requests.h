// SPDX-License-Identifier: GPL-2.0
// The ioctls of /dev/simpmu, which the load program shares with the module.
#pragma once

enum simpmu_request {
  SIMPMU_SET_TASK_MHZ = 0x5301,  // the clock while the caller, or a later child of it, runs
  SIMPMU_SLOW_IPI,               // keeps the last CPU in an IPI handler for so many microseconds
  SIMPMU_WARN,                   // makes the kernel log a WARNING
  SIMPMU_OOPS,                   // makes the kernel oops
};
