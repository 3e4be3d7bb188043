"""-x, field by field against the real perf."""

import os
import re

import pytest

from harness.figures import without_host_notes
from harness.process import run

EVENTS = "cpu-clock,faults,cs:u,duration_time"


def shapes(text):
    """The lines of counts, with each whole number as 9, each decimal as 0, and padding as its width."""

    def shape(field):
        if field.startswith(" ") and "summary" not in field:
            return f"{len(field)} wide: {shape(field.strip())}"
        if re.fullmatch(r"[\d.]+%?", field):
            return re.sub(r"^\d+", "9", re.sub(r"\d", "0", field))
        return re.sub("^[KMG]/sec", "/sec", field)

    lines = [[shape(field) for field in line.split(";")] for line in text.splitlines()]
    # A rate of nanoseconds per second says nothing, so only perf gives one.
    return [line[:-2] + ["", ""] if "duration_time" in line else line for line in lines]


def both(corebusy, *options):
    options = ["-x;", *options]
    ours = without_host_notes(corebusy.run("stat", *options).stderr)
    return shapes(ours), shapes(run("perf", "stat", *options).stderr)


@pytest.mark.parametrize("typed", [
    "", "-a", "-C 0", "-r 2", "-a -r 2", "-a -A", "-a --summary", "-a --interval-print 5000",
    "-a -A --interval-print 5000 --summary", "--log-fd 2",
])
def test_lines_are_perfs(corebusy, typed):
    ours, perfs = both(corebusy, *typed.split(), "-e", EVENTS, "sleep", 0.01)
    assert ours == perfs != []


@pytest.mark.parametrize("typed", ["--per-core", "--per-socket", "--per-node", "--per-core --interval-print 5000"])
def test_groups_of_cpus_are_perfs(corebusy, typed):
    ours, perfs = both(corebusy, "-a", *typed.split(), "-e", "cpu-clock,faults", "sleep", 0.01)
    assert ours == perfs != []


def test_threads_are_perfs(corebusy, workloads):
    spinner = workloads.start("spin", seconds=30)
    ours, perfs = both(corebusy, "-p", spinner.pid, "--per-thread", "-e", "task-clock,faults", "sleep", 0.1)
    assert ours == perfs != []


@pytest.mark.parametrize("typed", ["-G {}", "-r 2 -G {}", "--for-each-cgroup {}"])
def test_cgroup_field_is_perfs(corebusy, workloads, cgroups, typed):
    cgroup = cgroups.make("counted")
    workloads.start("spin", seconds=30, cgroup=cgroup)
    ours, perfs = both(corebusy, "-a", "-e", "cpu-clock", *typed.format(cgroup.name).split(), "sleep", 0.1)
    assert ours == perfs != []


def test_spread_of_a_row_is_unknown_but_has_its_field(corebusy):
    ours, perfs = both(corebusy, "-a", "-A", "-r2", "-e", "cpu-clock", "true")
    assert ours == [line[:4] + [""] + line[5:] for line in perfs] and len(ours) == os.cpu_count()


def test_stderr_has_only_counts_and_comments(corebusy):
    lines = corebusy.run("-x,", "-e", "no_such_pmu/x/", "--", "true").stderr.splitlines()
    assert lines == ["<not supported>,,no_such_pmu/x/,0,100.00,,"]
    counts, *messages = corebusy.run("-x,", "-ecs", "--self-cost", "--fail-if=cs>=0", "true", status=3).stderr.splitlines()
    assert ",cs," in counts and len(messages) >= 2 and all(line.startswith("# corebusy: ") for line in messages)
