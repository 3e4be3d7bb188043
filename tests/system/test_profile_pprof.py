"""--format pprof, as Go's pprof reads it."""

import re

import pytest
from harness.output import row
from harness.pprof import labels, pprof, top
from harness.workloads import WORK_CPU
from pytest import approx


@pytest.mark.sanitize
def test_values_are_those_of_the_report(corebusy, workloads, tmp_path):
    data, file = tmp_path / "data", tmp_path / "app.pb.gz"
    corebusy.run("record", "-g", "-e", "page-faults", "-o", data, "--", *workloads.argv("split", seconds=0.3))
    corebusy.run("report", data, "-o", file)
    report = corebusy.report("report", data, "-g", "--by=symbol")
    sixty, caller = row(report, symbol="sixty"), row(report, symbol="run_split")
    times = top(file)
    assert times["sixty"][0] == approx(sixty["cpu_time_s"] * 1e9, rel=1e-4)
    assert times["run_split"][1] == approx(caller["inclusive_percent"] * report["total"]["cpu_time_s"] * 1e7, rel=1e-3)
    assert top(file, "-sample_index=samples")["sixty"][0] == sixty["samples"]
    cycles = sixty["cpu_time_s"] * sixty["freq_mhz"] * 1e6
    assert top(file, "-sample_index=cycles")["sixty"][0] == approx(cycles, rel=0.01)
    faults = sum(flat for flat, _ in top(file, "-sample_index=page-faults").values())
    assert faults == approx(report["events"][0]["count"], abs=3) and faults > 10
    assert re.search(r"File: workload\nBuild ID: [0-9a-f]{40}\n(.*\n)*Type: cpu\n", pprof(file, "-top"))


def test_labels_tell_process_cgroup_and_cpu(corebusy, workloads, cgroups, tmp_path):
    cgroup, file = cgroups.make("labelled"), tmp_path / "all.pprof"
    pid = workloads.start("spin", seconds=60, cpu=WORK_CPU, cgroup=cgroup).pid
    corebusy.run("profile", "-p", pid, "-d", 0.1, "-o", file)
    found = labels(file)
    assert found.pop("cgroup").pop().endswith(cgroup.name)
    assert found == {"pid": {str(pid)}, "process": {"workload"}, "comm": {"workload"}, "cpu": {str(WORK_CPU)}}


def test_the_heaviest_program_heads_a_profile_of_several(corebusy, workloads, tmp_path):
    """Python is sampled in more places, for less time."""
    script = '/usr/bin/python3 -c "import argparse, json"; exec "$@"'
    argv = ["sh", "-c", script, "sh", *workloads.argv("spin", seconds=0.4)]
    corebusy.run("profile", "-g", "--no-lines", "-o", tmp_path / "both.pprof", "--", *argv)
    assert "File: workload\n" in pprof(tmp_path / "both.pprof", "-top")


def test_a_sampled_event_is_the_value(corebusy, workloads, tmp_path):
    file = tmp_path / "faults.pprof"
    corebusy.run("profile", "--sample-on=page-faults", "-o", file, "--", *workloads.argv("faults", count=5000))
    assert "Type: page-faults" in pprof(file, "-top")
    assert max(flat for flat, _ in top(file).values()) == approx(5000, rel=0.1)


def test_a_profile_without_samples_opens(corebusy, workloads, tmp_path):
    sleeper = workloads.start("sleep", seconds=60)
    corebusy.run("profile", "-p", sleeper.pid, "-d", "20ms", "-o", tmp_path / "none.pprof")
    assert "cpu/nanoseconds" in pprof(tmp_path / "none.pprof", "-raw")
