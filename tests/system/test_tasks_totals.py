"""Time and events per process and cgroup, against the kernel's own accounts."""

import os
import shlex
import signal

import pytest
from pytest import approx

from harness.figures import count, cpu_time, csv_rows, rows
from harness.machine import CPUS, descriptor_fields, heap_bytes, perf_stat
from harness.noise import attempts, least_growth, noisy
from harness.output import json_lines, only, row
from harness.process import wait_until, while_parent_is_stopped
from harness.workloads import WORK_CPU

pytestmark = pytest.mark.accounting

LOADS = {
    "spinner": ("spin", dict(seconds=0.4)),
    "sleeper": ("spin", dict(seconds=0.8, percent=10)),
    "16-threads": ("threads", dict(count=16, each=0.03)),
    "2000-processes": ("children", dict(count=2000, each=0.001)),
}


@pytest.mark.parametrize("load", LOADS)
@attempts(4)
def test_cpu_time_is_within_two_percent_of_the_kernels(corebusy, workloads, cgroups, spawn, tmp_path, load):
    program, *args = workloads.argv(LOADS[load][0], **LOADS[load][1])
    link = tmp_path / f"load-{os.getpid()}"  # a name that no other process has
    link.unlink(missing_ok=True)
    link.symlink_to(program)
    cgroup = cgroups.make("load")
    views = [corebusy.start("-d1h", "--by", by, "--format=json") for by in ("process", "cgroup")]
    before = cgroup.cpu_seconds()
    _, status, used = os.wait4(spawn(link, *args, cgroup=cgroup).pid, 0)
    assert status == 0
    waited = used.ru_utime + used.ru_stime
    by_process, by_cgroup = (view.stop().expect().report for view in views)
    ours = [cpu_time(rows(by_process, comm=link.name)), row(by_cgroup, cgroup=cgroup.name)["cpu_time_s"]]
    print(ours, waited, cgroup.cpu_seconds() - before)
    assert not any(by_process["lost"].values())
    with noisy():
        assert ours == approx([waited, cgroup.cpu_seconds() - before], rel=0.02)


WAKE_HEAVY = {
    "timer": ("sleep", dict(seconds=0.5, period=0.0002)),
    "pipe": ("ping-pong", dict(count=10_000, other=CPUS[0])),
    "udp": ("udp-ping-pong", dict(count=10_000, other=CPUS[0])),
}


def waited_time(report):
    return report["command"]["user_s"] + report["command"]["system_s"]


@pytest.mark.parametrize("load", WAKE_HEAVY)
def test_tasks_that_mostly_wake_get_the_kernels_own_account(corebusy, workloads, load):
    argv = workloads.argv(WAKE_HEAVY[load][0], **WAKE_HEAVY[load][1])
    report = corebusy.report("--", *argv, cpu=WORK_CPU)
    before_exec_s = 0.001  # which wait4 has too
    assert report["total"]["cpu_time_s"] == approx(waited_time(report), rel=0.02, abs=before_exec_s)


@pytest.mark.parametrize("by", ["cpu", "process"])
def test_more_threads_than_the_map_holds_lose_no_time(corebusy, workloads, cgroups, by):
    """The command's last child is born, and runs, while the map is full."""
    crowd, child = (shlex.join(map(str, argv)) for argv in (
        workloads.argv("crowd", count=25_000, each=0.00002), workloads.argv("spin", seconds=0.05)))
    cgroup = cgroups.make("crowd")
    script = f"echo 0 >{cgroup.path}/cgroup.procs; {crowd} & while [ $(ls /proc/$!/task | wc -l) -lt 12000 ]; do :; done; {child}; wait"
    reports, result = corebusy.run_json("--by", by, "--", "sh", "-c", script)
    report = only(reports)
    assert report["lost"]["keys"] == 0 and "some migrations" in report["unavailable"]
    # Unlike wait4, cpu.stat has each thread's last microseconds too.
    assert report["total"]["cpu_time_s"] == approx(cgroup.cpu_seconds(), rel=0.02)
    if by == "process":
        spinner = only([each for each in json_lines(result.stdout) if "count" not in each])
        assert row(report, pid=spinner["pid"])["cpu_time_s"] == approx(spinner["cpu_s"], abs=0.003)


@pytest.mark.parametrize("by", ["cgroup", "comm", "process"])
@attempts(2)
def test_a_storm_of_short_lives_after_a_quiet_time_overflows_nothing(corebusy, workloads, by):
    report = corebusy.report("-a", "--by", by, "--top=5", "--", *workloads.argv("vforks", pause=1.1, seconds=0.7))
    assert not rows(report, **{by.replace("process", "comm"): "[overflow]"}) or by == "process"
    with noisy():  # only the rows of processes depend on how soon corebusy gets to run
        assert report["lost"]["keys"] == 0


def test_short_intervals_never_hold_more_than_the_cpus_had(corebusy, workloads):
    for cpu in CPUS:
        workloads.start("ping-pong", count=10**9, cpu=cpu)
    reports = corebusy.reports("-I1ms", "-n300", "--by=process")
    loads = [each["total"]["cpu_percent"] for each in reports]
    assert 99 * len(CPUS) < max(loads) <= 100.001 * len(CPUS)


@pytest.mark.parametrize("command, settings, name, within", [
    ("faults", dict(count=20_000), "page-faults", 0.002),
    ("execs", dict(count=100), "page-faults", 0.02),
    ("ping-pong", dict(count=10_000), "context-switches", 0.01),
])
@attempts(3)
def test_events_agree_with_perf(corebusy, workloads, command, settings, name, within):
    argv = ["--", "taskset", "-c", WORK_CPU, *workloads.argv(command, **settings)]
    ours, theirs = count(corebusy.report(*argv), name), perf_stat([name], *argv)[name]
    with noisy():
        assert ours == approx(theirs, rel=within)


@pytest.mark.parametrize("by", ["process", "cgroup"])
@attempts(3)
def test_rows_add_up_to_the_machines_busy_time(corebusy, workloads, by):
    views = [corebusy.start("-I1h", "--by", key, "--format=json") for key in ("cpu", by)]

    def end_interval(number):
        for view in views:
            view.send_signal(signal.SIGUSR1)
        wait_until(lambda: all(view.stdout.count("\n") == number for view in views))

    end_interval(1)
    workloads.run("children", count=300)
    end_interval(2)
    machine, tasks = (view.stop().expect().reports[1] for view in views)
    with noisy():
        assert cpu_time(tasks["rows"]) == approx(machine["total"]["cpu_time_s"], rel=0.02)


@pytest.mark.sanitize
def test_in_task_rows_100_percent_is_one_cpu(corebusy, workloads):
    report = corebusy.report("--by=process", "--", *workloads.argv("threads", count=4, each=0.03))
    for each in (report["total"], only(report["rows"])):
        assert each["cpu_percent"] == approx(100 * each["cpu_time_s"] / report["duration_s"], rel=0.01)


@pytest.mark.sanitize
@attempts(3)
def test_running_task_is_flushed_at_each_edge(corebusy, workloads):
    spinner = workloads.start("spin", seconds=30, cpu=WORK_CPU)
    reports = corebusy.reports("-I30ms", "-n5", "-C", WORK_CPU, "--by=process", cpu=CPUS[0])
    assert all(rows(report, pid=spinner.pid) for report in reports)
    with noisy():
        for report in reports:
            assert cpu_time(report["rows"]) == approx(report["duration_s"], rel=0.01)


@pytest.mark.sanitize
@attempts(3)
def test_what_does_not_fit_goes_to_a_counted_overflow_row(corebusy, workloads, tmp_path):
    # corebusy would drain the rows in time, so the command stops it meanwhile.
    children = workloads.argv("children", count=50, each=0.004)
    options = ["--by=process", "--max-keys=8", "--", *while_parent_is_stopped(children)]
    report = corebusy.report(*options)
    used = waited_time(report)
    assert row(report, comm="[overflow]")["cpu_time_s"] > 0 and report["lost"]["keys"] > 0
    assert cpu_time(report["rows"]) == approx(report["total"]["cpu_time_s"], abs=1e-6)
    table = corebusy.run(*options).stderr
    assert "[overflow]" in table and "--max-keys" in table
    corebusy.run("--format=csv", "-o", tmp_path / "csv", *options)
    assert int(csv_rows((tmp_path / "csv").read_text())[0]["lost_keys"]) > 0
    with noisy():
        assert cpu_time(report["rows"]) == approx(used, rel=0.1)


def test_dead_tasks_are_forgotten(corebusy, workloads):
    stat = corebusy.start("-I1h", "--by=process", "--top=1", "--format=csv")

    def memory_after_children():
        # In windows of one size, however fast the machine forks.
        for _ in range(10):
            workloads.run("children", count=300, each=0)
            printed = len(stat.stdout)
            stat.send_signal(signal.SIGUSR1)
            wait_until(lambda: len(stat.stdout) > printed)
        return heap_bytes(stat.pid) + sum(map(int, descriptor_fields(stat.pid, "memlock")))

    assert least_growth(memory_after_children) < 64 * 1024
    assert {line["lost_keys"] for line in csv_rows(stat.stop().expect().stdout)} == {"0"}
