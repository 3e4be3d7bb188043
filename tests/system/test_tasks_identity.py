"""Time goes to the right task, whatever the task does and wherever corebusy runs."""

import shlex
import subprocess
import sys

import pytest
from pytest import approx

from harness.confinement import NEW_PID_NAMESPACE
from harness.figures import complaint, count, cpu_time, csv_rows, rows
from harness.machine import CPUS
from harness.noise import attempts, noisy
from harness.output import json_lines, only, row
from harness.paths import WORKLOADS
from harness.process import wait_until
from harness.workloads import WORK_CPU, Workloads

pytestmark = pytest.mark.sanitize


def in_shell(command, **settings):
    return shlex.join(map(str, Workloads.argv(command, **settings)))


def about(seconds):
    """Loose, for tests of who was charged: stolen time counts here, but not in a task's clock."""
    return approx(seconds, rel=0.2, abs=0.005)


@attempts(2)
def test_reused_pid_gets_two_rows(corebusy):
    script = "; ".join(f"echo 499 >/proc/sys/kernel/ns_last_pid; {in_shell('spin', seconds=seconds)}"
                       for seconds in (0.15, 0.05))
    reports, result = corebusy.run_json("--by=process", "--", "sh", "-c", f"{script}; :",
                                        prefix=NEW_PID_NAMESPACE)
    first, second = json_lines(result.stdout)
    assert first["pid"] == second["pid"] == 500
    times = [each["cpu_time_s"] for each in rows(only(reports), pid=500)]
    assert len(times) == 2
    with noisy():
        assert times == [about(first["cpu_s"]), about(second["cpu_s"])]


@attempts(3)
def test_reused_pid_gets_two_rows_in_a_profile(corebusy):
    """The two have one name, one CPU and the same addresses."""
    script = 'for t in 0.15 0.05; do echo 499 >/proc/sys/kernel/ns_last_pid; "$@" $t; done'
    spin = ["taskset", "-c", WORK_CPU, WORKLOADS / "spin_no_pie"]
    report = corebusy.report("profile", "--by=pid", "--", "sh", "-c", script, "sh", *spin,
                             prefix=NEW_PID_NAMESPACE)
    times = [each["cpu_time_s"] for each in rows(report, pid=500)]
    assert len(times) == 2
    with noisy():
        assert times == [about(0.15), about(0.05)]


@attempts(2)
def test_rename_splits_a_comm_but_not_a_process(corebusy, workloads):
    rename = workloads.argv("rename", before=0.05, after=0.1)
    reports, result = corebusy.run_json("--by=comm", "--", *rename)
    times = {each["comm"]: each["cpu_time_s"] for each in only(reports)["rows"]}
    assert times.keys() == {"workload", "renamed"}
    assert only(corebusy.report("--by=process", "--", *rename)["rows"])["comm"] == "renamed"
    with noisy():
        assert times["workload"] == about(result.measured["before_s"])
        assert times["renamed"] == about(result.measured["after_s"])


@attempts(2)
def test_exec_splits_a_comm_but_not_a_process(corebusy):
    script = f"i=0; while [ $i -lt 20000 ]; do i=$((i+1)); done; exec {in_shell('spin', seconds=0.05)}"
    report = corebusy.report("--by=comm", "--", "sh", "-c", script)
    assert {each["comm"] for each in report["rows"]} == {"sh", "workload"}
    assert only(corebusy.report("--by=process", "--", "sh", "-c", script)["rows"])["comm"] == "workload"
    with noisy():
        assert row(report, comm="workload")["cpu_time_s"] < 0.06
        assert row(report, comm="sh")["cpu_time_s"] > 0.004


@attempts(2)
def test_exec_from_a_second_thread_stays_one_process(corebusy, workloads):
    argv = [str(word) for word in workloads.argv("spin", seconds=0.05)]
    script = f"import os, threading; threading.Thread(target=os.execv, args=({argv[0]!r}, {argv})).start()"
    reports, result = corebusy.run_json("--by=process", "--", sys.executable, "-S", "-c", script)
    process = only(only(reports)["rows"])
    assert (process["pid"], process["comm"]) == (result.measured["pid"], "workload")
    with noisy():
        assert process["cpu_time_s"] == about(result.measured["cpu_s"])


@attempts(2)
def test_threads_have_rows_of_their_own(corebusy, workloads):
    reports, result = corebusy.run_json("--by=thread", "--", *workloads.argv("threads", count=16, each=0.01))
    *workers, main = only(reports)["rows"]
    assert main["tid"] == result.measured["pid"] and len({each["tid"] for each in workers}) == 16
    assert all(each["pid"] == main["tid"] for each in workers)
    with noisy():
        assert [each["cpu_time_s"] for each in workers] == [about(0.01)] * 16


@attempts(2)
def test_migrating_task_is_followed(corebusy):
    script = f"""
import os, time
for cpu in [{WORK_CPU}, {CPUS[0]}] * 10:
    os.sched_setaffinity(0, [cpu])
    end = time.process_time() + 0.005
    while time.process_time() < end: pass
"""
    report = corebusy.report("--", sys.executable, "-S", "-c", script, cpu=CPUS[0])
    assert count(report, "cpu-migrations") == 20
    with noisy():
        assert row(report, cpu=WORK_CPU)["cpu_time_s"] == about(0.05)


def test_command_includes_orphans_and_nothing_else(corebusy, workloads):
    workloads.start("spin", seconds=30)
    script = f"(setsid {in_shell('spin', seconds=0.05)} &) | cat"
    reports, result = corebusy.run_json("--by=process", "--", "sh", "-c", script)
    assert row(only(reports), comm="workload")["pid"] == result.measured["pid"]
    assert {each["comm"] for each in only(reports)["rows"]} == {"sh", "cat", "workload"}


def test_pid_filter_takes_old_and_new_descendants_and_ends_with_them(corebusy, workloads, spawn):
    workloads.start("spin", seconds=30)
    script = f"{in_shell('spin', seconds=30, percent=20)} & echo $!; read go; {in_shell('spin', seconds=0.1)}; :"
    shell = spawn("sh", "-c", script, stdin=subprocess.PIPE)
    old = int(wait_until(lambda: shell.stdout))
    stat = corebusy.start("-p", shell.pid, "-d1h", "--by=process", "--format=json")
    shell.popen.stdin.close()
    report = stat.wait(timeout=10).expect().report
    new = json_lines(shell.stdout)[1]["pid"]
    assert {each["pid"] for each in report["rows"]} == {shell.pid, old, new}


def test_pid_filter_takes_a_list(corebusy, workloads):
    first, _, last = (workloads.start("spin", seconds=30, percent=20).pid for _ in range(3))
    report = corebusy.report("-p", f"{first}, {last}", "-d0.1", "--by=process")
    assert {each["pid"] for each in report["rows"]} == {first, last}


@pytest.mark.parametrize("depth", [1, 2])
def test_pids_are_those_of_our_namespace(corebusy, workloads, depth):
    workloads.start("spin", seconds=30)
    reports, result = corebusy.run_json("-a", "--by=process", "--", *workloads.argv("spin", seconds=0.05),
                                        prefix=NEW_PID_NAMESPACE * depth)
    assert row(only(reports), comm="workload")["pid"] == result.measured["pid"] < 10
    outside = row(only(reports), comm="[outside]")
    assert outside["pid"] is None and outside["cpu_time_s"] > 0.005


def test_task_in_a_deeper_namespace_has_our_pid(corebusy):
    script = f"exec unshare --pid --fork {in_shell('spin', seconds=0.05)}"
    reports, result = corebusy.run_json("--by=process", "--", "sh", "-c", script, prefix=NEW_PID_NAMESPACE)
    assert result.measured["pid"] == 1
    assert row(only(reports), comm="workload")["pid"] == row(only(reports), comm="unshare")["pid"] + 1


def test_pid_filter_in_a_namespace(corebusy):
    prefix = [*NEW_PID_NAMESPACE, "sh", "-c", f'{in_shell("spin", seconds=30)} & "$@"', "sh"]
    report = corebusy.report("-p2", "-d0.1", "--by=process", prefix=prefix)
    assert only(report["rows"])["pid"] == 2 and cpu_time(report["rows"]) > 0.01


def test_pid_filter_refuses_the_proc_of_another_namespace(corebusy):
    assert "--mount-proc" in complaint(corebusy.run("-p1", prefix=["unshare", "--pid", "--fork"], status=1))


ODD_NAMES = [b'a,"b";c\\', b"two\nlines\r", b"\x1b[2J\x07\x7f", b"\xff\xfe", b"\xff\xfd", b"\\xff\\xfe",
             "é漢字".encode(), "\u009b\u202e".encode(), b"[other]", b" ", b""]


def test_odd_names_break_no_format_and_stay_apart(corebusy, tmp_path):
    script = "; ".join(in_shell("rename", hex=name.hex(), before=0, after=0.002) for name in ODD_NAMES)

    def output(*options):
        corebusy.run("--by=comm", "-e", "cs", "-o", tmp_path / "out", *options, "--", "sh", "-c", script)
        return (tmp_path / "out").read_bytes().decode()

    names = [each["comm"] for each in only(json_lines(output("--format=json")))["rows"]]
    assert len(set(names)) == len(names) == len(ODD_NAMES) + len(["sh", "workload"])
    assert "é漢字" in names
    assert len({line["comm"] for line in csv_rows(output("--format=csv"))}) == len(names)
    separated = output("-x;").splitlines()
    assert len(separated) == len(names) and {line.count(";") for line in separated} == {7}
    assert output().replace("\n", "").isprintable()
