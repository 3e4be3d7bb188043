"""Samples and the kernel's exact accounts agree, and what no sample saw is said."""

import os
import signal

import pytest
from pytest import approx

from harness.figures import complaint, count
from harness.machine import CPUS, perf_stat
from harness.noise import attempts, noisy
from harness.output import only, row
from harness.process import wait_until
from harness.profiles import share
from harness.workloads import WORK_CPU

pytestmark = pytest.mark.accounting

LOADS = {
    "spinner": ("spin", dict(seconds=1, percent=20)),
    "timer": ("sleep", dict(seconds=1, period=0.0001)),
    "bursts": ("spin", dict(seconds=1, percent=10, period=0.001)),
    "pollers": ("pollers", dict(seconds=0.5)),
}


@attempts(3)
def test_total_is_the_busy_time_and_each_process_has_its_own(corebusy, workloads, spawn, tmp_path):
    views = [corebusy.start(*view, "-I1h", "--format=json") for view in (["stat"], ["profile", "--by=pid"])]

    def end_interval(number):
        for view in views:
            view.send_signal(signal.SIGUSR1)
        wait_until(lambda: all(view.stdout.count("\n") == number for view in views))

    end_interval(1)
    pids = [spawn(*workloads.argv(command, **settings)).pid for command, settings in LOADS.values()]
    waited = {pid: sum(os.wait4(pid, 0)[2][:2]) for pid in pids}
    end_interval(2)
    machine, profile = (view.stop().expect().reports[1] for view in views)
    assert {pid: row(profile, pid=pid)["cpu_time_s"] for pid in pids} == approx(waited, rel=0.03)
    with noisy():
        assert profile["total"]["cpu_time_s"] == approx(machine["total"]["cpu_time_s"], rel=0.03)


@pytest.mark.parametrize("target", ["command", "pid", "cgroup", "machine"])
@attempts(2)
def test_work_after_a_timer_with_slack_is_seen(corebusy, workloads, cgroups, target):
    """The sampler's own interrupt is what wakes these threads."""
    if target == "command":
        options = ["--", *workloads.argv("pollers", seconds=1.5)]
    else:
        cgroup = cgroups.make("pollers")
        pid = workloads.start("pollers", seconds=60, cgroup=cgroup).pid
        options = ["-d2", *{"pid": ["-p", pid], "cgroup": ["-G", cgroup.name], "machine": []}[target]]
    report = corebusy.report("profile", *options)
    with noisy():
        assert share(report, comm="workload", symbol="hot") > 0.75 * share(report, comm="workload")


@pytest.mark.parametrize("percent, period", [(5, 0.01), (10, 0.001), (30, 0.001), (50, 0.01)])
@attempts(3)
def test_a_symbols_cpu_percent_is_its_duty(corebusy, workloads, percent, period):
    argv = workloads.argv("spin", seconds=1, percent=percent, period=period)
    (report,), result = corebusy.run_json("profile", "--", "taskset", "-c", WORK_CPU, *argv, cpu=CPUS[0])
    duty = 100 * result.measured["cpu_s"] / result.measured["wall_s"]
    measured = row(report, symbol="hot")["cpu_percent"]
    with noisy():
        assert measured == approx(duty, abs=3)


def test_skipped_samples_are_counted_and_their_time_goes_to_no_other_code(corebusy, workloads):
    # On one CPU, as a timer's missed samples count only by the share of the time that their CPU was busy.
    argv = ["taskset", "-c", WORK_CPU, *workloads.argv("map-look-ups", seconds=1)]
    (report,), result = corebusy.run_json("profile", "--", *argv)
    skipped, taken = report["lost"]["skipped"], report["total"]["samples"]
    assert skipped > 50 and skipped + taken == approx(999 * result.measured["cpu_s"], rel=0.06)
    assert share(report, symbol="[unsampled]") == approx(100 * skipped / (skipped + taken), abs=3)
    assert report["total"]["cpu_time_s"] == approx(result.measured["cpu_s"], rel=0.02)


@pytest.mark.sanitize
def test_a_command_too_short_for_a_sample_is_unsampled(corebusy):
    report = corebusy.report("profile", "-F1", "--", "true")
    assert only(report["rows"])["symbol"] == "[unsampled]" and report["total"]["cpu_time_s"] > 0


@pytest.mark.sanitize
@pytest.mark.parametrize("command", ["profile", "record"])
@attempts(2)
def test_events_go_to_the_code_that_caused_them(corebusy, workloads, tmp_path, command):
    options = ["-e", "page-faults,cs", "--", *workloads.argv("two-faulters", rounds=6, pages=40_000)]
    if command == "record":
        corebusy.run("record", "-o", tmp_path / "data", *options)
        report = corebusy.report("report", tmp_path / "data")
    else:
        report = corebusy.report("profile", *options)
    assert sum(count(each, "page-faults") for each in report["rows"]) == approx(240_000, abs=200)
    in_hot = count(row(report, symbol="hot"), "page-faults")
    with noisy():
        assert in_hot < 0.05 * 240_000


@pytest.mark.sanitize
def test_sampling_on_page_faults_finds_the_function_that_faults(corebusy, workloads):
    argv = workloads.argv("two-faulters", rounds=20, pages=10_000)
    report = corebusy.report("profile", "--sample-on=page-faults", "--", *argv)
    assert report["sampling"]["event"] == "page-faults"
    assert share(report, symbol="touch_pages") > 99
    assert report["rows"][0]["cpu_time_s"] is None


@pytest.mark.sanitize
def test_tracepoints_count_as_in_perf(corebusy, workloads):
    name, argv = "exceptions:page_fault_user", ["--", *workloads.argv("faults", count=5000)]
    assert count(corebusy.report("-e", name.upper(), *argv), name) == approx(perf_stat([name], *argv)[name], abs=5)


def test_sampling_on_a_tracepoint_hides_no_hit_from_perf(corebusy, workloads):
    name, argv = "sched:sched_process_fork", workloads.argv("children", count=200, each=0)
    profile = corebusy.start("profile", "--sample-on", name, "-g", "--by=comm", "--format=json")
    assert perf_stat([name], "--", *argv)[name] == 200
    forks = row(profile.stop().expect().report, comm="workload")
    assert forks["samples"] > 0 and "run_children_in_turn" in str(forks)


@pytest.mark.sanitize
@pytest.mark.parametrize("event, status, text", [
    ("sched:no_such_thing", 1, "no such tracepoint"), ("msr/tsc/", 1, "cannot sample on"),
    ("cpu-clock", 2, "by default"), ("nonsense", 2, "unknown event")])
def test_what_cannot_be_sampled_is_refused(corebusy, event, status, text):
    assert text in complaint(corebusy.run("profile", "-d0.1", "--sample-on", event, status=status))
