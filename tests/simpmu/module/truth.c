// SPDX-License-Identifier: GPL-2.0
// /proc/simpmu. Each write to it sets a mark. Reading it gives, as one line of JSON, what each CPU
// truly did between the last two marks.
#include <linux/proc_fs.h>
#include <linux/seq_file.h>

#include "simpmu.h"

DEFINE_PER_CPU(u64[TALLIES], tallies);

struct mark {
  struct clock clock;
  u64 tallies[TALLIES];
  int counters_in_use;
};
static struct mark earlier[MAX_CPUS], later[MAX_CPUS];

static void mark_this_cpu(void* unused) {
  struct mark* mark = &later[smp_processor_id()];
  earlier[smp_processor_id()] = *mark;
  activity_refresh();
  clock_read(&mark->clock);
  memcpy(mark->tallies, this_cpu_ptr(&tallies), sizeof(mark->tallies));
  mark->counters_in_use = 0;
  for (int slot = 0; slot < MAX_EVENTS; slot++)
    mark->counters_in_use += this_cpu_ptr(&counters)->events[slot] != NULL;
}

static ssize_t set_mark(struct file* file, const char __user* text, size_t size, loff_t* offset) {
  on_each_cpu(mark_this_cpu, NULL, true);
  return size;
}

static void show_ratio(struct seq_file* out, const char* name, u64 numerator, u64 denominator) {
  const u64 millionths = mul_u64_u64_div_u64(numerator, 1000000, denominator ?: 1);
  seq_printf(out, ", \"%s\": %llu.%06llu", name, millionths / 1000000, millionths % 1000000);
}

static void show_cpu(struct seq_file* out, int cpu) {
  static const char* const tally_names[TALLIES] = {
      "nmi_count",         "claimed_nmis", "opened",          "opened_pinned",
      "opened_for_guests", "refused",      "missed_overflows"};
  const struct mark *from = &earlier[cpu], *to = &later[cpu];
  const u64 tsc = to->clock.tsc - from->clock.tsc, mperf = to->clock.mperf - from->clock.mperf,
            aperf = to->clock.aperf - from->clock.aperf,
            ref_cycles = to->clock.ref_cycles - from->clock.ref_cycles;
  seq_printf(out, "{\"cpu\": %d", cpu);
  show_ratio(out, "duration_s", tsc, settings.tsc_mhz * 1000000ULL);
  show_ratio(out, "cpu_time_s", mperf, settings.tsc_mhz * 1000000ULL);
  show_ratio(out, "cpu_percent", mperf * 100, tsc);
  show_ratio(out, "freq_mhz", aperf * settings.tsc_mhz, mperf);
  seq_printf(out, ", \"cycles\": %llu, \"ref_cycles\": %llu", to->clock.cycles - from->clock.cycles,
             ref_cycles);
  for (int i = 0; i < TALLIES; i++)
    seq_printf(out, ", \"%s\": %llu", tally_names[i], to->tallies[i] - from->tallies[i]);
  seq_printf(out, ", \"counters_in_use\": %d}", to->counters_in_use);
}

static int show_truth(struct seq_file* out, void* unused) {
  int cpu;
  seq_puts(out, "{\"truth\": [");
  for_each_online_cpu(cpu) {
    if (cpu != cpumask_first(cpu_online_mask)) seq_puts(out, ", ");
    show_cpu(out, cpu);
  }
  seq_puts(out, "]}\n");
  return 0;
}

static int open_truth(struct inode* inode, struct file* file) {
  return single_open(file, show_truth, NULL);
}

int truth_start(void) {
  static const struct proc_ops operations = {.proc_open = open_truth,
                                             .proc_read = seq_read,
                                             .proc_write = set_mark,
                                             .proc_lseek = seq_lseek,
                                             .proc_release = single_release};
  return proc_create("simpmu", 0644, NULL, &operations) ? 0 : -ENOMEM;
}
