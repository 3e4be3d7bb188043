"""A command line that is typed as for perf does what it does there."""

import os
import shlex
import sys
import time

import pytest
from pytest import approx

from harness.figures import complaint, count, cpu_time, event
from harness.output import only, row
from harness.process import wait_until
from harness.workloads import WORK_CPU


def stat(corebusy, typed):
    return corebusy.run("stat", "--json", "-o", "-", *shlex.split(typed))


@pytest.mark.sanitize
@pytest.mark.parametrize("typed", ["stat", "stat -a", "stat -aA -e cs", "stat -ecs --by cpu", "nmi", "profile -agF99"])
def test_the_program_needs_no_divider_and_keeps_its_own_options(corebusy, typed):
    result = corebusy.run(*typed.split(), "sh", "-c", 'echo "$@"; exit 7', "sh", "-d", "--help", "--", "x", status=7)
    assert result.stdout == "-d --help -- x\n"


def test_only_a_path_runs_without_a_command(corebusy, tmp_path):
    corebusy.run("touch", tmp_path / "ran", status=2)
    assert not (tmp_path / "ran").exists()
    corebusy.run("/bin/touch", tmp_path / "ran")
    assert (tmp_path / "ran").exists()


def test_a_stray_word_leaves_the_last_recording_alone(corebusy, tmp_path):
    (tmp_path / "corebusy.data").write_text("kept")
    assert "-o" in complaint(corebusy.run("record", "run.data", cwd=tmp_path, status=2))
    assert (tmp_path / "corebusy.data").read_text() == "kept"


@pytest.mark.parametrize("typed, key", [
    ("-A", "cpu"), ("--per-core", "core"), ("--per-socket", "socket"), ("--per-node", "node"),
    ("--per-thread", "thread"), ("--for-each-cgroup '.*'", "cgroup"),
])
def test_perfs_names_for_rows(corebusy, typed, key):
    assert stat(corebusy, f"-a {typed} true").report["by"] == [key]


def test_perfs_names_for_times_are_in_milliseconds(corebusy):
    assert len(stat(corebusy, "--interval-print 20 --interval-count=2").reports) == 2
    assert 0.049 < stat(corebusy, "--timeout ' 50\r\n' sleep 9").report["duration_s"] < 5


@pytest.mark.sanitize
@pytest.mark.parametrize("typed, names", [
    ("{cs,faults}", ["context-switches", "page-faults"]),
    (" { CS , faults:k }:U,{dummy}", ["context-switches:u", "page-faults:uk", "dummy"]),
    ("{software/config=2,config1=0/,cs}:k", ["software/config=2,config1=0/k", "context-switches:k"]),
])
def test_groups_of_events(corebusy, typed, names):
    counted = corebusy.report("-d10ms", "-e", typed)["events"]
    assert [each["name"].replace(":ku", ":uk") for each in counted] == names


def test_report_diff_and_script(corebusy, workloads, tmp_path):
    def output(typed):
        return corebusy.run(*typed.split(), cwd=tmp_path).stdout

    for _ in range(2):
        corebusy.run(*"record --samples --call-graph fp --freq 2000".split(), *workloads.argv("spin", seconds=0.03),
                     cwd=tmp_path)
    for theirs, ours in {
        "report -i corebusy.data.old --stdio": "report corebusy.data.old",
        "report --input=corebusy.data --sort comm,dso": "report --by comm,dso",
        "report -s sym --csv -g": "report --by symbol --format csv -g",
        "diff": "report corebusy.data.old --compare corebusy.data",
        "diff corebusy.data corebusy.data.old --json": "report --compare corebusy.data.old --format json",
        "script": "report -D",
        "version": "--version",
    }.items():
        assert output(theirs) == output(ours) != ""


@pytest.mark.parametrize("typed, way", [
    ("-u root", "pgrep -d, -u"), ("--per-die", "--by socket"), ("--append", ">>"),
    ("--for-each-cgroup a,b", "--by cgroup"), ("record --call-graph lbr", "-g"),
    ("-e {cs", "{cycles,instructions}"), ("--json=no", "no value"),
])
def test_what_has_no_equivalent_names_the_nearest_way(corebusy, typed, way):
    assert way in complaint(corebusy.run(*typed.split(), status=2))


def test_cpu_list_means_all_on_those_cpus_also_beside_a_command(corebusy, workloads):
    spinner = workloads.start("spin", seconds=30, cpu=WORK_CPU)
    options = ["-C", WORK_CPU, "--", "sleep", 0.1]
    assert corebusy.report(*options)["total"]["cpu_percent"] > 90
    assert row(corebusy.report("profile", "--by=pid", *options), pid=spinner.pid)["samples"] > 0


TWO_THREADS = """
import threading, time
def spin():
    while True: pass
threading.Thread(target=spin).start()
while True: time.sleep(0.01)
"""


@pytest.fixture
def two_threads(spawn):
    """The ids of a main thread that mostly sleeps, and of one that spins."""
    pid = spawn(sys.executable, "-c", TWO_THREADS).pid
    others = wait_until(lambda: {int(tid) for tid in os.listdir(f"/proc/{pid}/task")} - {pid})
    return pid, only(list(others))


def test_pid_option_refuses_a_thread(corebusy, two_threads):
    pid, tid = two_threads
    message = complaint(corebusy.run("-p", tid, "-d10ms", status=2))
    assert f"-t {tid}" in message and f"-p {pid}" in message


def test_tid_option_measures_only_those_threads(corebusy, two_threads):
    def scheduled_s(tid):
        with open(f"/proc/{two_threads[0]}/task/{tid}/schedstat") as file:
            return int(file.read().split()[0]) / 1e9

    sleeper, spinner = two_threads
    before = scheduled_s(sleeper)
    total = corebusy.report("-t", sleeper, "-d", 0.2)["total"]["cpu_time_s"]
    assert 0 < total < scheduled_s(sleeper) - before + 0.005
    report = corebusy.report("-t", spinner, "-d", 0.1, "--by=thread")
    assert only(report["rows"])["tid"] == spinner
    assert report["total"]["cpu_time_s"] == approx(cpu_time(report["rows"]))
    for tid, expected in [(spinner, {spinner}), (sleeper, {sleeper})]:
        profile = corebusy.report("profile", "-t", tid, "-d", 0.15, "--by=tid")
        assert {each["tid"] for each in profile["rows"]} == expected


@pytest.mark.parametrize("command", ["stat", "profile"])
def test_delay_leaves_out_the_start(corebusy, workloads, command):
    script = shlex.join(map(str, workloads.argv("spin", seconds=0.05))) + "; exec sleep 9"
    started = time.monotonic()
    report = corebusy.report(command, "-D", 500, "-d", 0.1, "--", "sh", "-c", script)
    assert time.monotonic() - started > 0.6
    assert report["total"]["cpu_time_s"] < 0.005
    assert report["elapsed_s"] == approx(report["duration_s"], abs=0.001) and report["elapsed_s"] < 0.5


def test_a_run_that_ends_within_the_delay_fails(corebusy):
    assert "--delay" in complaint(corebusy.run("--delay=9s", "true", status=125))


def test_times_of_the_run_are_events(corebusy, workloads):
    times = ["-e", "duration_time,user_time,system_time"]
    report = corebusy.report(*times, "--", *workloads.argv("spin", seconds=0.05))
    for name, field in {"duration_time": "elapsed_s", "user_time": "user_s", "system_time": "system_s"}.items():
        assert count(report, name) == approx(report["command"][field] * 1e9, abs=1)
        assert event(report, name)["unit"] == "ns"
    for interval in corebusy.reports(*times, "-I20ms", "-n2"):
        assert count(interval, "duration_time") == approx(interval["duration_s"] * 1e9, abs=1)
        assert count(interval, "user_time") is None
    corebusy.run(*times, "--fail-if", "duration_time>2e7", "sleep", 0.03, status=3)
