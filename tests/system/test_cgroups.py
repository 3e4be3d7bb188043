"""Rows and filters by cgroup, on v2, v1 and both."""

import itertools
import os
import time

import pytest
from pytest import approx

from harness.confinement import with_private_mounts
from harness.figures import complaint, cpu_time
from harness.machine import heap_bytes
from harness.noise import attempts, least_growth, noisy
from harness.output import only, row

HIERARCHIES = pytest.mark.parametrize("v1", [None, "cpu", "cpuacct"], ids=["v2", "v1-cpu", "v1-cpuacct"])
BY_CGROUP = ["-d1h", "--by=cgroup", "--format=json"]
CONTAINER = "0123456789abcdef" * 4


def unmounting(kind):
    return with_private_mounts(f"umount --all --lazy --types {kind}")


@pytest.mark.sanitize
@HIERARCHIES
def test_filter_includes_descendants_and_nothing_else(corebusy, workloads, cgroups, v1):
    parent = cgroups.make("a", v1=v1)
    child, sibling = cgroups.make("a/child", v1=v1), cgroups.make("ab", v1=v1)
    for cgroup in (child, sibling):
        workloads.start("spin", seconds=30, percent=30, cgroup=cgroup)
    for spelling in (parent.name, parent.path, f"{parent.name[1:]}/"):
        report = corebusy.report("-G", spelling, "--by=cgroup", "-d50ms")
        assert only(report["rows"])["cgroup"] == child.name
        assert (v1 or "v2") in report["sources"]["cgroup"]


@pytest.mark.sanitize
def test_hybrid_host_shows_both_hierarchies(corebusy, workloads, cgroups):
    both = [cgroups.make("t1/child"), cgroups.make("t2", v1="cpu")]
    for cgroup in both:
        workloads.start("spin", seconds=30, percent=30, cgroup=cgroup)
    report = corebusy.report("--by=cgroup", "-d0.1")
    assert all(row(report, cgroup=cgroup.name)["cpu_time_s"] > 0.005 for cgroup in both)


@pytest.mark.parametrize("v1, hidden", [(None, "cgroup"), ("cpu", "cgroup2")], ids=["v2", "v1"])
def test_host_with_one_version(corebusy, workloads, cgroups, v1, hidden):
    cgroup = cgroups.make("alone", v1=v1)
    workloads.start("spin", seconds=30, cgroup=cgroup)
    report = corebusy.report("--by=cgroup", "-d50ms", prefix=unmounting(hidden))
    assert row(report, cgroup=cgroup.name) and ("v2" in report["sources"]["cgroup"]) == (v1 is None)


def test_host_without_cgroups_is_told_so(corebusy):
    assert "mount" in complaint(corebusy.run("--by=cgroup", prefix=unmounting("cgroup,cgroup2"), status=1))


@pytest.mark.sanitize
@HIERARCHIES
def test_cgroup_that_came_and_went_keeps_its_path(corebusy, workloads, cgroups, v1):
    stat = corebusy.start(*BY_CGROUP)
    cgroup = cgroups.make("brief/inner", v1=v1)
    used = workloads.run("spin", seconds=0.05, cgroup=cgroup)["cpu_s"]
    cgroup.remove()
    assert row(stat.stop().expect().report, cgroup=cgroup.name)["cpu_time_s"] > used / 2


@pytest.mark.parametrize("v1", [None, "cpuacct"], ids=["v2", "v1"])
@attempts(3)
def test_running_task_that_is_moved_is_charged_to_each_in_turn(corebusy, workloads, cgroups, v1):
    both = [cgroups.make(name, v1=v1) for name in ("first", "second")]
    before = [cgroup.cpu_seconds() for cgroup in both]
    stat = corebusy.start(*BY_CGROUP)
    with workloads.start("spin", seconds=30) as spinner:
        for cgroup in both:
            cgroup.add(spinner.pid)
            time.sleep(0.25)
    report = stat.stop().expect().report
    for cgroup, earlier in zip(both, before):
        # The kernel itself charges the time around a move at its next tick.
        expected = approx(cgroup.cpu_seconds() - earlier, abs=0.015)
        with noisy():
            assert row(report, cgroup=cgroup.name)["cpu_time_s"] == expected


@pytest.mark.sanitize
def test_short_names_and_awkward_paths(corebusy, workloads, cgroups):
    names = {
        f"system.slice/docker-{CONTAINER}.scope": "docker:0123456789ab",
        f"kubepods/pod12345678-1234-1234-1234-123456789abc/{CONTAINER}": "pod:12345678/container:0123456789ab",
        "system.slice/web.service": "web.service",
        'a "b",c': None,
        "/".join(["deep"] * 20): None,
        "/".join(["long" * 60] * 3): None,
    }
    stat = corebusy.start(*BY_CGROUP)
    made = {cgroups.make(path).name: (cgroups.make(path), name) for path, name in names.items()}
    for cgroup, _ in made.values():
        workloads.run("spin", seconds=0.005, cgroup=cgroup)
        cgroup.remove()
    report = stat.stop().expect().report
    for path, (_, name) in made.items():
        assert row(report, cgroup=path)["name"] == name


@pytest.mark.sanitize
def test_filter_by_process_in_a_cgroup(corebusy, workloads, cgroups):
    cgroup = cgroups.make("chosen")
    workloads.start("spin", seconds=30, percent=30)
    inside = workloads.start("spin", seconds=30, percent=30, cgroup=cgroup)
    assert only(corebusy.report("-G", cgroup.name, "--by=process", "-d50ms")["rows"])["pid"] == inside.pid


def test_paths_in_a_cgroup_namespace_are_those_of_its_mount(corebusy, workloads, cgroups):
    root, inner = cgroups.make("root"), cgroups.make("root/inner")
    workloads.start("spin", seconds=30, cgroup=inner)
    remount = "umount --all --lazy --types cgroup,cgroup2; mount -t cgroup2 none /sys/fs/cgroup"
    prefix = ["unshare", "--cgroup", *with_private_mounts(remount)]
    assert row(corebusy.report("--by=cgroup", "-d50ms", prefix=prefix, cgroup=root), cgroup="/inner")


@attempts(2)
@pytest.mark.accounting
def test_500_short_lived_cgroups_lose_no_time_and_leave_nothing(corebusy, cgroups):
    parent = cgroups.make("churn")
    stat = corebusy.start("-G", parent.name, "-I0.1", "--by=cgroup", "-e", "cs", "--format=json")
    before = parent.cpu_seconds()

    numbers = itertools.count()

    def memory_after_churn():
        for number in itertools.islice(numbers, 125):
            path = parent.path / str(number)
            path.mkdir()
            if (child := os.fork()) == 0:
                try:
                    procs = os.open(path / "cgroup.procs", os.O_WRONLY)
                    # Reading the clock makes the kernel settle its account before the move.
                    end = time.process_time() + 0.002
                    os.write(procs, b"0")
                    while time.process_time() < end:
                        pass
                finally:
                    os._exit(0)
            os.waitpid(child, 0)
            path.rmdir()
        return heap_bytes(stat.pid)

    assert least_growth(memory_after_churn) < 64 * 1024
    time.sleep(0.25)
    reports = stat.stop().expect().reports
    seen = [each for report in reports for each in report["rows"]]
    assert {each["cgroup"] for each in seen} == {f"{parent.name}/{number}" for number in range(500)}
    assert reports[-1]["rows"] == []
    print(cpu_time(seen), parent.cpu_seconds() - before)
    with noisy():
        assert cpu_time(seen) == approx(parent.cpu_seconds() - before, rel=0.03)


@pytest.mark.sanitize
@HIERARCHIES
def test_filter_follows_a_cgroup_that_is_removed_and_made_again(corebusy, workloads, cgroups, v1):
    cgroup = cgroups.make("service", v1=v1)
    stat = corebusy.start("-G", cgroup.name, *BY_CGROUP)
    used = 0
    for _ in range(3):
        used += workloads.run("spin", seconds=0.1, cgroup=cgroup)["cpu_s"]
        cgroup.remove()
        time.sleep(0.05)
        cgroup.path.mkdir()
    result = stat.stop().expect()
    # The workload's clock also has its time before it joined the cgroup.
    assert 0.9 * used < row(result.report, cgroup=cgroup.name)["cpu_time_s"] < 1.05 * used
    assert "did not exist" in result.stderr
