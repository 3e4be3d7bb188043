"""Time and events per process and cgroup, against the kernel's own accounts."""

import os
import signal

import pytest
from pytest import approx

from harness.figures import count, cpu_time, csv_rows, rows
from harness.machine import CPUS, descriptor_fields, heap_bytes, perf_stat
from harness.noise import attempts, least_growth, noisy
from harness.output import only, row
from harness.process import wait_until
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


@attempts(4)
def test_a_task_that_only_wakes_is_billed_its_wake_ups(corebusy, workloads):
    """Its time is nearly all wake-up, of which switch-to-switch time alone would miss half.

    We count from the waking interrupt's start to the switch. The kernel starts its clock later
    and stops it earlier, by a microsecond or two that depend on the machine.
    """
    wake_ups = 500
    report = corebusy.report("--", *workloads.argv("sleep", seconds=0.5, period=0.5 / wake_ups))
    waited = report["command"]["user_s"] + report["command"]["system_s"]
    with noisy():
        assert 0.9 * waited < report["total"]["cpu_time_s"] < 1.35 * waited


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
    options = ["--by=process", "--max-keys=8", "--", *workloads.argv("children", count=50, each=0.004)]
    report = corebusy.report(*options)
    used = report["command"]["user_s"] + report["command"]["system_s"]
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
