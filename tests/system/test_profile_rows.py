"""Which tasks a profile covers, and how it groups, orders and cuts them."""

import os
import re

import pytest
from harness.machine import heap_bytes
from harness.noise import attempts, least_growth, noisy
from harness.output import row
from harness.paths import WORKLOADS
from harness.process import while_parent_is_stopped
from harness.profiles import heaviest, repeated, share, values
from harness.workloads import WORK_CPU

OTHER_CPU = min(os.sched_getaffinity(0))


@pytest.fixture
def bystander(workloads):
    """A spinner that no filter selects."""
    return workloads.start("spin", seconds=60, cpu=OTHER_CPU)


def assert_rows_add_up(report):
    for field in ("overhead_percent", "cpu_time_s", "samples"):
        total = sum(each[field] for each in report["rows"])
        assert total == pytest.approx(report["total"][field], rel=1e-4), field


@pytest.mark.sanitize
def test_whole_machine_is_the_default(corebusy, workloads, bystander):
    spinner = workloads.start("spin", seconds=60, cpu=WORK_CPU)
    report = corebusy.report("profile", "-d", 0.2, "--by", "cpu,pid,dso,symbol")
    assert heaviest(report, pid=spinner.pid, cpu=WORK_CPU) == ("workload", "hot")
    assert heaviest(report, pid=bystander.pid, cpu=OTHER_CPU) == ("workload", "hot")
    assert_rows_add_up(report)


def test_cpu_filter(corebusy, workloads, bystander):
    spinner = workloads.start("spin", seconds=60, cpu=WORK_CPU)
    report = corebusy.report("profile", "-d", 0.2, "-C", WORK_CPU, "--by", "cpu,pid")
    assert values(report, "cpu") == {WORK_CPU}
    assert values(report, "pid") & {spinner.pid, bystander.pid} == {spinner.pid}


@pytest.mark.sanitize
def test_pid_filter_follows_descendants(corebusy, spawn, bystander):
    shell = spawn(*repeated(1000, WORKLOADS / "spin_pie", 0.05))
    report = corebusy.report("profile", "-d", 0.3, "-p", shell.pid, "--by", "pid,dso,symbol")
    assert len({each["pid"] for each in report["rows"] if each["symbol"] == "hot"}) >= 3
    assert heaviest(report) == ("spin_pie", "hot")
    assert bystander.pid not in values(report, "pid")


def test_pid_filter_covers_threads_that_ran_before(corebusy, workloads, bystander):
    threads = workloads.start("threads", count=3, each=60)
    report = corebusy.report("profile", "-d", 0.2, "-p", threads.pid, "--by", "pid,dso,symbol")
    assert values(report, "pid") == {threads.pid}
    assert heaviest(report) == ("workload", "hot")


@pytest.mark.sanitize
def test_cgroup_filter_includes_those_below(corebusy, workloads, cgroups, bystander):
    parent, child = cgroups.make("parent"), cgroups.make("parent/child")
    inner = workloads.start("spin", seconds=60, cgroup=child)
    workloads.start("spin", seconds=60, cgroup=cgroups.make("parent-sibling"))
    report = corebusy.report("profile", "-d", 0.3, "-G", parent.name, "--by", "cgroup,pid")
    assert [(each["cgroup"], each["pid"]) for each in report["rows"]] == [(child.name, inner.pid)]


@pytest.mark.parametrize("options, sees_others", [([], False), (["-a"], True)])
def test_command_alone_or_the_machine_meanwhile(corebusy, bystander, options, sees_others):
    command = repeated(2, WORKLOADS / "spin_pie", 0.1)
    report = corebusy.report("profile", *options, "--by", "pid,dso,symbol", "--", *command)
    assert share(report, dso="spin_pie", symbol="hot") > 10
    assert (bystander.pid in values(report, "pid")) == sees_others


@pytest.mark.parametrize("by", ["comm", "pid", "cgroup", "tid", "cpu", "dso", "symbol", "symbol,cpu,comm"])
def test_by_gives_one_row_for_each_key(corebusy, workloads, by):
    report = corebusy.report("profile", "--by", by, "--", *workloads.argv("split", seconds=0.1))
    assert sorted(report["by"]) == sorted(by.split(","))
    keys = [tuple(each[key] for key in report["by"]) for each in report["rows"]]
    assert len(set(keys)) == len(keys) > 0
    assert_rows_add_up(report)


@pytest.mark.sanitize
def test_top_sums_the_rest(corebusy, workloads):
    report = corebusy.report("profile", "--top", 2, "--", *workloads.argv("split", seconds=0.4))
    assert [each["symbol"] for each in report["rows"]] == ["sixty", "thirty", "[other]"]
    assert_rows_add_up(report)


def test_sort(corebusy, workloads):
    argv = workloads.argv("split", seconds=0.2)
    report = corebusy.report("profile", "--sort", "samples:asc", "--", *argv)
    counts = [each["samples"] for each in report["rows"]]
    assert counts == sorted(counts) and counts[0] < counts[-1]


@pytest.mark.sanitize
def test_intervals_add_up_to_the_summary(corebusy, workloads):
    spinner = workloads.start("spin", seconds=60)
    *intervals, summary = corebusy.reports(
        "profile", "-p", spinner.pid, "-I", 0.1, "-n", 4, "--summary"
    )
    assert len(intervals) == 4 and summary["summary"]
    for field in ("samples", "cpu_time_s"):
        parts = [row(each, symbol="hot")[field] for each in intervals]
        assert sum(parts) == pytest.approx(row(summary, symbol="hot")[field], rel=1e-6)


@attempts(3)
@pytest.mark.accounting
def test_a_full_map_loses_no_weight(corebusy, workloads):
    argv = workloads.argv("children", count=50, each=0.01)
    (report,), result = corebusy.run_json("profile", "--max-keys", 8, "-g", "--", *while_parent_is_stopped(argv))
    assert report["lost"]["keys"] >= row(report, symbol="[overflow]")["samples"] > 0
    assert_rows_add_up(report)
    used = result.measured["cpu_s"] + result.measured["children_cpu_s"]
    with noisy():
        assert report["total"]["cpu_time_s"] == pytest.approx(used, rel=0.03)


@pytest.mark.parametrize("format", ["table", "csv", "folded", "svg"])
def test_a_full_map_is_shown_with_its_remedy(corebusy, workloads, format):
    argv = workloads.argv("children", count=30, each=0.003)
    result = corebusy.run("profile", "--max-keys", 1, "--format", format, "-o", "-", "--", *while_parent_is_stopped(argv))
    assert "[overflow]" in result.stdout
    assert "--max-keys" in result.stdout + result.stderr


def test_short_processes_leave_no_memory_behind(corebusy, workloads):
    profiler = corebusy.start("profile", "-I", 0.1, "--format", "csv", "-o", "/dev/null")

    def memory_after_execs():
        workloads.run("execs", count=2000)
        return heap_bytes(profiler.pid)

    assert least_growth(memory_after_execs) < 128 * 1024


def test_each_thread_has_a_row_and_the_process_one_name(corebusy):
    script = """
import ctypes, threading, time
def work(name):
    ctypes.CDLL(None).prctl(15, name)
    end = time.thread_time() + 0.1
    while time.thread_time() < end: pass
threads = [threading.Thread(target=work, args=(b"worker-%d" % i,)) for i in range(2)]
for thread in threads: thread.start(); thread.join()
"""
    command = ["--", "sh", "-c", 'i=0; while [ $i -lt 20000 ]; do i=$((i+1)); done; exec /usr/bin/python3 -c "$0"', script]
    by_thread = corebusy.report("profile", "--by=tid", *command)
    for name in ("worker-0", "worker-1"):
        assert row(by_thread, comm=name)["cpu_time_s"] == pytest.approx(0.1, rel=0.15)
    assert values(corebusy.report("profile", "--by=pid,dso", *command), "comm") == {"python3"}


def test_kernel_workers_have_the_names_that_ps_shows(corebusy):
    report = corebusy.report("profile", "-a", "--by=comm", "--", "sh", "-c", "for i in 1 2 3; do sync; sleep 0.1; done")
    workers = [name for name in values(report, "comm") if name.startswith("kworker/")]
    assert any(re.fullmatch(r"kworker/u?\d+:\d+H?[-+].+", name) for name in workers), workers
