"""Lost time, against cpu.stat, /proc/PID/schedstat and the workloads' own timing."""

import os
import shutil
import signal
import time
from pathlib import Path

import pytest
from pytest import approx

from harness.confinement import with_private_mounts
from harness.lost_time import assert_adds_up, cause, first_cause, points
from harness.machine import stolen_seconds
from harness.noise import attempts, noisy
from harness.output import row
from harness.process import wait_until
from harness.stalling_fs import StallingFs
from harness.workloads import WORK_CPU


class Quota:
    """A cgroup with a quota, and a child of it, on whichever version has the cpu controller."""

    def __init__(self, cgroups, percent, period_ms=20):
        """The period is short, as cpu.stat counts all of one in which the task stops with its quota spent."""
        self.period_us = 1000 * period_ms
        self.quota_us = self.period_us * percent // 100
        self.is_v1 = Path("/sys/fs/cgroup/cpu/cpu.cfs_quota_us").exists()
        self.limited, self.inner = (cgroups.make(name, v1="cpu" if self.is_v1 else None) for name in ("svc", "svc/inner"))
        if self.is_v1:
            (self.limited.path / "cpu.cfs_period_us").write_text(str(self.period_us))
            (self.limited.path / "cpu.cfs_quota_us").write_text(str(self.quota_us))
            return
        if "cpu" not in (self.limited.path.parent / "cgroup.controllers").read_text().split():
            pytest.skip("the cpu controller is not enabled here; test_guest_why.py has quotas too")
        (self.limited.path.parent / "cgroup.subtree_control").write_text("+cpu")
        (self.limited.path / "cpu.max").write_text(f"{self.quota_us} {self.period_us}")

    def throttled_seconds(self):
        stat = dict(line.split() for line in (self.limited.path / "cpu.stat").read_text().splitlines())
        return int(stat["throttled_time"]) / 1e9 if self.is_v1 else int(stat["throttled_usec"]) / 1e6


def waited_seconds(pid):
    return int(Path(f"/proc/{pid}/schedstat").read_text().split()[1]) / 1e9


@pytest.fixture
def neighbour(workloads, spawn, cgroups, tmp_path):
    def start(**settings):
        program, *rest = workloads.argv("spin", seconds=60, **settings)
        shutil.copy(program, tmp_path / "backup")
        cgroup = cgroups.make("batch")
        process = spawn(tmp_path / "backup", *rest, cpu=WORK_CPU, cgroup=cgroup)
        wait_until(lambda: Path(f"/proc/{process.pid}/comm").read_text() == "backup\n")
        return cgroup

    return start


def observe(corebusy, pid, options, *oracles):
    """The report on 1.5 s of a spinner, and each oracle's growth in percent of that time.

    The kernel's accounts grow only when a wait ends, so they are read while the spinner is stopped.
    """

    def stop():
        os.kill(pid, signal.SIGSTOP)
        wait_until(lambda: "State:\tT" in Path(f"/proc/{pid}/status").read_text())

    stop()
    time.sleep(0.1)  # for the quota's period to end
    why = corebusy.start("why", *options, "-d1h", "--format=json")
    before, start = [oracle() for oracle in oracles], time.monotonic()
    os.kill(pid, signal.SIGCONT)
    time.sleep(1.5)
    stop()
    seconds = time.monotonic() - start
    report = why.stop().expect().report
    assert_adds_up(report)
    assert report["total"]["wanted_s"] == approx(seconds, rel=0.02)
    return report, *(100 * (oracle() - old) / report["total"]["wanted_s"] for oracle, old in zip(oracles, before))


@pytest.mark.parametrize("percent, place", [(30, "limited"), (70, "inner")])
def test_a_quota_is_named_also_an_ancestors(corebusy, workloads, cgroups, percent, place):
    quota = Quota(cgroups, percent)
    pid = workloads.start("spin", seconds=60, cpu=WORK_CPU, cgroup=getattr(quota, place)).pid
    report, throttled = observe(corebusy, pid, ["-G", getattr(quota, place).name], quota.throttled_seconds)
    assert first_cause(report) == ("throttled", quota.limited.name)
    assert cause(report, "throttled")["percent"] == points(throttled)
    culprit = report["causes"][0]["culprits"][0]
    assert (culprit["quota_us"], culprit["period_us"]) == (quota.quota_us, quota.period_us)


def test_a_neighbour_is_named_with_its_cgroup_and_cpu(corebusy, workloads, neighbour):
    batch = neighbour()
    pid = workloads.start("spin", seconds=60, cpu=WORK_CPU).pid
    report, waited = observe(corebusy, pid, ["-p", pid], lambda: waited_seconds(pid))
    assert first_cause(report) == ("waiting", "backup")
    assert cause(report, "waiting")["percent"] == points(waited)
    assert cause(report, "throttled")["time_s"] == 0
    culprit = report["causes"][0]["culprits"][0]
    assert (culprit["cpu"], culprit.get("own")) == (WORK_CPU, None)
    assert culprit["cgroup"] == batch.name


def test_a_quota_and_a_neighbour_are_told_apart(corebusy, workloads, cgroups, neighbour):
    quota = Quota(cgroups, 15)
    neighbour()
    pid = workloads.start("spin", seconds=60, cpu=WORK_CPU, cgroup=quota.limited).pid
    report, throttled, delayed = observe(corebusy, pid, ["-p", pid], quota.throttled_seconds, lambda: waited_seconds(pid))
    assert first_cause(report) == ("throttled", quota.limited.name)
    assert cause(report, "waiting")["culprits"][0]["name"] == "backup"
    assert cause(report, "throttled")["percent"] == points(throttled)
    assert cause(report, "waiting")["percent"] == points(delayed - throttled)


def test_own_threads_are_told_from_strangers(corebusy, workloads):
    report = corebusy.report("why", "--", "taskset", "-c", WORK_CPU, *workloads.argv("threads", count=4, each=0.2))
    assert_adds_up(report)
    assert first_cause(report) == ("waiting", "workload")
    assert report["causes"][0]["culprits"][0]["own"]
    assert report["total"]["running_s"] == approx(0.8, rel=0.05)


def test_throttling_counts_in_each_window_that_it_spans(corebusy, workloads, cgroups):
    quota = Quota(cgroups, 10, period_ms=100)
    pid = workloads.start("spin", seconds=60, cpu=WORK_CPU, cgroup=quota.limited).pid
    reports = corebusy.reports("why", "-p", pid, "-I", "30ms", "-n", 30)
    for report in reports:
        assert_adds_up(report)
    # A scan comes a moment before its edge, so a window can borrow that moment from the next.
    wanted = sorted(report["total"]["wanted_s"] / report["duration_s"] for report in reports)
    assert wanted[3:-3] == approx([1] * 24, abs=0.03)
    assert sum(cause(report, "throttled")["percent"] > 99 for report in reports) > 12


def test_softirqs_are_named(corebusy, workloads):
    report = corebusy.report("why", "--", "taskset", "-c", WORK_CPU, *workloads.argv("udp-ping-pong"))
    assert_adds_up(report)
    softirq = cause(report, "softirq")
    assert softirq["culprits"][0]["name"] == "NET_RX"
    assert softirq["time_s"] > 0.05 * report["total"]["running_s"]


@attempts(3)
def test_an_undisturbed_run_takes_one_line_and_passes(corebusy, workloads):
    spin = ["chrt", "-f", 1, *workloads.argv("spin", seconds=0.5)]
    result = corebusy.run("why", "--fail-if", "lost_percent>2", "--", *spin, status=None)
    with noisy():
        assert result.status == 0
        assert "ran undisturbed" in " ".join(result.stderr.split())
        assert "running" not in result.stderr


def test_a_disturbed_benchmark_fails_and_reads_well(corebusy, workloads, neighbour):
    neighbour()
    spin = ["taskset", "-c", WORK_CPU, *workloads.argv("spin", seconds=0.5)]
    text = " ".join(corebusy.run("why", "--fail-if", "lost_percent>2", "--", *spin, status=3).stderr.split())
    assert "waiting for a CPU" in text
    assert f"Most was lost to sharing a CPU with backup (/corebusy-test-{os.getpid()}/batch) on CPU {WORK_CPU}." in text


def test_sleep_is_no_loss_even_if_it_outlasts_the_run(corebusy, spawn):
    pid = spawn("sleep", 60).pid
    wait_until(lambda: "nanosleep" in Path(f"/proc/{pid}/wchan").read_text())
    for report in corebusy.reports("why", "-p", pid, "-I", 0.2, "-n", 2):
        assert (report["total"]["wanted_s"], report["total"]["lost_percent"]) == (0, 0)
        assert report["total"]["sleeping_s"] == approx(report["duration_s"], abs=0.02)


def test_waiting_for_io_is_shown_apart_and_is_no_loss(corebusy, spawn, tmp_path):
    disk = StallingFs(spawn, tmp_path)
    (disk.store / "file").write_text("x")
    disk.stall("read")
    spawn("cat", disk.path / "file")
    disk.wait_for_caller()
    # The first reader holds the page, so the second waits for it as for a disk.
    pid = spawn("cat", disk.path / "file").pid
    wait_until(lambda: "State:\tD" in Path(f"/proc/{pid}/status").read_text())
    reports = corebusy.reports("why", "-p", pid, "-I", 0.2, "-n", 2)
    disk.resume()
    for report in reports:
        assert (report["total"]["wanted_s"], report["total"]["sleeping_s"]) == (0, 0)
        assert report["total"]["io_wait_s"] == approx(report["duration_s"], abs=0.02)


def test_the_machine_lists_who_lost_most(corebusy, workloads, neighbour):
    neighbour(fifo=1, percent=60)
    victim = workloads.start("spin", seconds=60, cpu=WORK_CPU).pid
    report = corebusy.report("why", "-C", WORK_CPU)
    assert_adds_up(report)
    assert report["rows"][0]["pid"] == victim
    assert report["rows"][0]["lost_percent"] > 58
    assert first_cause(report) == ("waiting", "backup")
    assert report["total"]["sleeping_s"] is None and "sleeping_s" in report["unavailable"]


@pytest.fixture
def many_threads(workloads, cleanup):
    def threads():
        return int(Path("/proc/loadavg").read_text().split()[3].split("/")[1])

    def start():
        usual = threads()
        # They count until they are reaped, and the next run would size its maps for them.
        cleanup.callback(wait_until, lambda: threads() < usual + 500)
        workloads.start("sleepers", count=5000, seconds=60)

    return start


def test_threads_that_outgrow_the_map_still_have_their_waits_timed(corebusy, workloads, neighbour, many_threads):
    """As when a service starts with the machine, before the programs that it is to watch."""
    why = corebusy.start("why", "-C", WORK_CPU, "-I1h", "--format=json")
    many_threads()
    os.kill(why.pid, signal.SIGUSR1)
    wait_until(lambda: "made anew" in why.stderr)
    neighbour()
    victim = workloads.start("spin", seconds=60, cpu=WORK_CPU).pid
    earlier = why.stdout.count("\n")
    os.kill(why.pid, signal.SIGUSR1)
    wait_until(lambda: why.stdout.count("\n") > earlier)
    time.sleep(0.5)
    *_, before, report = why.stop().expect().reports
    assert "some waits" not in report["unavailable"]
    assert report["elapsed_s"] - before["elapsed_s"] == approx(report["duration_s"], abs=1e-5)
    assert row(report, pid=victim)["wanted_s"] == approx(report["duration_s"], rel=0.05)
    assert row(report, pid=victim)["waiting_s"] > 0.4 * report["duration_s"]


@pytest.mark.parametrize("view", [["--view=why", "--format=json"], ["--by=process"]], ids=["printing", "silent"])
def test_a_recording_goes_on_whole_after_the_map_has_grown(corebusy, workloads, many_threads, tmp_path, view):
    options = ["-C", WORK_CPU, "-g", *view, "-I", 0.1]
    recorder = corebusy.start("record", *options, "-o", tmp_path / "r")
    many_threads()
    wait_until(lambda: "made anew" in recorder.stderr)
    spin = workloads.run("spin", seconds=0.3, cpu=WORK_CPU)
    recorder.stop().expect()
    report = corebusy.report("report", tmp_path / "r", "-p", spin["pid"])
    assert report["rows"][0]["symbol"] == "hot"
    assert report["total"]["cpu_time_s"] == approx(spin["cpu_s"], abs=0.01)
    assert any(subject.startswith("a gap of") for subject in report["unavailable"])


def test_time_on_other_cpus_is_not_counted_as_waiting(corebusy, workloads):
    pid = workloads.start("spin", seconds=60, cpu=WORK_CPU).pid
    why = corebusy.start("why", "-p", pid, "-C", WORK_CPU, "-d1h", "--format=json")
    for cpu in (0, WORK_CPU):
        os.sched_setaffinity(pid, {cpu})
        time.sleep(0.5)
    report = why.stop().expect().report
    assert report["total"]["wanted_s"] == approx(report["duration_s"] - 0.5, abs=0.05)


def test_a_recording_replays_it(corebusy, workloads, neighbour, tmp_path):
    neighbour()
    pid = workloads.start("spin", seconds=60, cpu=WORK_CPU).pid
    live = corebusy.run("record", "-p", pid, "-d", 0.5, "-o", tmp_path / "r", "--view=why", "--format=json").report
    replayed = corebusy.report("report", tmp_path / "r", "--view=why")
    assert first_cause(replayed) == ("waiting", "backup")
    assert (replayed["total"], replayed["causes"]) == (live["total"], live["causes"])


def test_a_recording_without_it_says_how_to_get_it(corebusy, tmp_path):
    corebusy.run("record", "-d", 0.1, "-o", tmp_path / "r")
    assert "record with --view why" in corebusy.run("report", tmp_path / "r", "--view=why", status=1).stderr


def test_stat_has_the_columns_only_where_asked(corebusy, workloads, neighbour):
    neighbour()
    pid = workloads.start("spin", seconds=60, cpu=WORK_CPU).pid
    assert "wait_percent" not in corebusy.report("stat", "-d", 0.1)["total"]
    status = Path(f"/proc/{pid}/status")

    def preempted():
        return int(status.read_text().split("nonvoluntary_ctxt_switches:")[1].split()[0])

    stat = corebusy.start("stat", "--by=process", "--columns=+WAIT%", "-d1h", "--format=json")
    before, stolen_before = preempted(), stolen_seconds(WORK_CPU)
    time.sleep(1)
    switches = preempted() - before
    task = row(stat.stop().expect().report, pid=pid)
    # What is stolen from its own turns is in neither.
    assert 98 - 100 * (stolen_seconds(WORK_CPU) - stolen_before) < task["cpu_percent"] + task["wait_percent"] < 102
    assert task["user_percent"] > 10 * task["system_percent"]
    parts = sum(task[f"{part}_percent"] for part in ("user", "system", "irq", "softirq"))
    assert parts == points(task["cpu_percent"])
    assert (task["voluntary_switches"], task["involuntary_switches"]) == (0, approx(switches, abs=5))
    assert 0.7 * task["wait_percent"] / 100 / switches < task["wait_p99_ns"] / 1e9 < 0.1


def test_without_the_kernels_types_why_is_refused_and_serve_goes_on(corebusy, tmp_path):
    hidden = with_private_mounts("mount -t tmpfs none /sys/kernel/btf")
    assert "CONFIG_DEBUG_INFO_BTF" in corebusy.run("why", prefix=hidden, status=1).stderr
    served = corebusy.run("serve", "--textfile", tmp_path / "m.prom", "-d", 0.1, prefix=hidden)
    assert "lost time" in served.stderr
    metrics = (tmp_path / "m.prom").read_text()
    assert "cpu_busy_seconds_total" in metrics and "wait_seconds" not in metrics


def test_serve_exports_it_unless_told_not_to(corebusy, tmp_path):
    for options, is_exported in [([], True), (["--no-lost-time"], False)]:
        corebusy.run("serve", "--textfile", tmp_path / "m.prom", "-d", 0.1, *options)
        assert ("corebusy_cpu_wait_seconds_total{" in (tmp_path / "m.prom").read_text()) == is_exported
