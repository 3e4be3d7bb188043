// SPDX-License-Identifier: GPL-2.0
// Registers a PMU with the perf core, with the files that describe it in sysfs.
#include <linux/device.h>
#include <linux/slab.h>

#include "simpmu.h"

enum { MAX_PMUS = 8, MAX_FILES = 8, EVENTS_GROUP = 0, FORMAT_GROUP, CPUS_GROUP, GROUPS };
static struct pmu* registered[MAX_PMUS];
static int registered_count;

static void* allocate(size_t size) { return kzalloc(size, GFP_KERNEL | __GFP_NOFAIL); }

static ssize_t show_text(struct device* device, struct device_attribute* file, char* page) {
  return sprintf(page, "%s\n", container_of(file, struct perf_pmu_events_attr, attr)->event_str);
}

static umode_t mode_of(struct kobject* directory, struct attribute* file, int index) {
  const bool is_aperf = !strcmp(file->name, "aperf") || !strcmp(file->name, "mperf");
  const bool is_ref_cycles = !strcmp(file->name, "ref-cycles");
  return (is_aperf && !settings.aperf) || (is_ref_cycles && !settings.ref_cycles) ? 0 : file->mode;
}

static struct attribute_group* make_group(const char* name, const char* const* files) {
  struct attribute_group* group = allocate(sizeof(*group));
  struct attribute** list = allocate(MAX_FILES * sizeof(*list));
  *group = (struct attribute_group){.name = name, .is_visible = mode_of, .attrs = list};
  for (; *files; files += 2) {
    struct perf_pmu_events_attr* file = allocate(sizeof(*file));
    file->attr = (struct device_attribute){.attr = {.name = files[0], .mode = 0444}};
    file->attr.show = show_text;
    file->event_str = files[1];
    *list++ = &file->attr.attr;
  }
  return group;
}

int register_pmu(struct sim_pmu* own, const char* name, int type, const char* cpus_file,
                 const char* const* events) {
  const struct attribute_group** groups = allocate((GROUPS + 1) * sizeof(*groups));
  groups[EVENTS_GROUP] = make_group("events", events);
  groups[FORMAT_GROUP] = make_group("format", FILES("event", "config:0-63"));
  if (cpus_file) {
    const char* cpus = kasprintf(GFP_KERNEL, "%*pbl", cpumask_pr_args(&own->cpus));
    groups[CPUS_GROUP] = make_group(NULL, FILES(cpus_file, cpus));
  }
  own->pmu.attr_groups = groups;
  own->pmu.module = THIS_MODULE;
  own->pmu.start = counter_start;
  own->pmu.stop = counter_stop;
  own->pmu.read = counter_read;
  const int error = perf_pmu_register(&own->pmu, name, type);
  if (!error) registered[registered_count++] = &own->pmu;
  return error;
}

// Shows and hides the events that the settings have added or taken away.
int refresh_event_files(void) {
  int error = 0;
  for (int i = 0; i < registered_count && !error; i++)
    error = sysfs_update_group(&registered[i]->dev->kobj, registered[i]->attr_groups[EVENTS_GROUP]);
  return error;
}
