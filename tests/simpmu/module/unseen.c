// SPDX-License-Identifier: GPL-2.0
// Keeps BPF programs from seeing a task named "unseen" leave its CPU, as some hosts' kernels do
// for their own tasks.
#include <linux/kprobes.h>

#include "simpmu.h"

static int skip_if_unseen(struct kprobe* probe, struct pt_regs* regs) {
  if (strcmp(current->comm, "unseen") != 0) return 0;
  // Returns to the caller at once.
  regs->ip = *(unsigned long*)regs->sp;
  regs->sp += sizeof(long);
  return 1;
}

// With this, the probe is never turned into a jump, which could not skip the function.
static void stay_a_trap(struct kprobe* probe, struct pt_regs* regs, unsigned long flags) {}

int unseen_start(void) {
  static struct kprobe probe = {.symbol_name = "__bpf_trace_sched_switch",
                                .pre_handler = skip_if_unseen,
                                .post_handler = stay_a_trap};
  return settings.unseen ? register_kprobe(&probe) : 0;
}
