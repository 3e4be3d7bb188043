"""The recording as a file: making it, keeping it safe, and what survives a fault."""

import os
import signal
import stat
from pathlib import Path

import pytest
from harness.confinement import after_shell, with_private_mounts
from harness.output import row
from harness.paths import COREBUSY
from harness.process import run, wait_until
from harness.profiles import heaviest

BRIEF = ["-d", "30ms"]


@pytest.mark.sanitize
def test_default_file_is_for_its_owner_only(corebusy, workloads, tmp_path):
    argv = workloads.argv("spin", seconds=0.1)
    result = corebusy.run("record", "--", *argv, cwd=tmp_path, umask=0)
    assert result.measured and "corebusy.data" in result.stderr
    assert stat.S_IMODE((tmp_path / "corebusy.data").stat().st_mode) == 0o600
    assert heaviest(corebusy.report("report", cwd=tmp_path)) == ("workload", "hot")


@pytest.mark.sanitize
def test_existing_files_are_moved_aside_and_never_lost(corebusy, tmp_path):
    path = tmp_path / "run"
    path.write_text("precious")
    path.chmod(0o666)
    assert "run.old" in corebusy.run("record", *BRIEF, "-o", path).stderr
    first = path.read_bytes()
    assert "run.old.2" in corebusy.run("record", *BRIEF, "-o", path).stderr
    assert (tmp_path / "run.old").read_text() == "precious"
    assert (tmp_path / "run.old.2").read_bytes() == first
    assert stat.S_IMODE(path.stat().st_mode) == 0o600


@pytest.mark.parametrize("target_exists", [True, False])
def test_a_symlink_is_not_written_through(corebusy, tmp_path, target_exists):
    target = tmp_path / "target"
    if target_exists:
        target.write_text("precious")
    (tmp_path / "run").symlink_to(target)
    corebusy.run("record", *BRIEF, "-o", tmp_path / "run")
    assert target.read_text() == "precious" if target_exists else not target.exists()


@pytest.mark.parametrize(
    "args, status", [(["-e", "no-such-event"], 2), (["--", "/nonexistent"], 127)], ids=str
)
def test_a_run_that_cannot_start_leaves_the_recording_in_place(corebusy, tmp_path, args, status):
    corebusy.run("record", *BRIEF, cwd=tmp_path)
    before = (tmp_path / "corebusy.data").read_bytes()
    corebusy.run("record", *args, cwd=tmp_path, status=status)
    assert os.listdir(tmp_path) == ["corebusy.data"]
    assert (tmp_path / "corebusy.data").read_bytes() == before


@pytest.mark.parametrize("command", [["report"], ["profile", *BRIEF], ["stat", *BRIEF]], ids=str)
def test_output_never_overwrites_a_recording(corebusy, tmp_path, command):
    corebusy.run("record", *BRIEF, cwd=tmp_path)
    before = (tmp_path / "corebusy.data").read_bytes()
    result = corebusy.run(*command, "-o", "corebusy.data", cwd=tmp_path, status=None)
    assert "corebusy.data" in result.stderr
    assert before in [path.read_bytes() for path in tmp_path.iterdir()]


@pytest.mark.sanitize
def test_through_a_pipe(workloads):
    spinner = workloads.start("spin", seconds=60)
    script = '"$0" record -d 0.1 -p "$1" -o - | "$0" report - --format json'
    report = run("bash", "-o", "pipefail", "-c", script, COREBUSY, spinner.pid).report
    assert heaviest(report) == ("workload", "hot")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_ends_it_with_a_complete_file(corebusy, tmp_path, number):
    corebusy.start("record", cwd=tmp_path).stop(number).expect()
    assert corebusy.run("report", "--view", "stat", cwd=tmp_path).stderr == ""


@pytest.mark.sanitize
def test_after_kill_9_every_finished_interval_opens(corebusy, workloads, tmp_path):
    spinner = workloads.start("spin", seconds=60)
    options = ["-I", 0.1, "--view", "profile", "--format", "json"]
    recorder = corebusy.start("record", "-p", spinner.pid, *options, cwd=tmp_path)
    wait_until(lambda: recorder.stdout.count("\n") >= 3)
    live = recorder.stop(signal.SIGKILL).reports
    replay = corebusy.run("report", *options, cwd=tmp_path)
    assert replay.reports[: len(live)] == live
    assert "cut short" in replay.stderr


def test_intervals_that_end_off_the_beat_are_replayed_as_they_were(corebusy, tmp_path):
    options = ["-I", "1h", "--view", "stat", "--format", "json"]
    recorder = corebusy.start("record", "-o", tmp_path / "run", *options)
    for count in (1, 2):
        recorder.send_signal(signal.SIGUSR1)
        wait_until(lambda: recorder.stdout.count("\n") == count)
    live = recorder.stop().expect().reports
    assert corebusy.run("report", tmp_path / "run", *options).reports == live and len(live) == 3


def test_on_a_full_disk_every_finished_interval_opens(corebusy, tmp_path):
    (tmp_path / "small").mkdir()
    script = """mount -t tmpfs -o size=8k none small || exit 99
                "$@"; status=$?; cp small/run .; exit $status"""
    options = ["-I", "20ms", "--view", "stat", "--format", "json"]
    on_small_disk = dict(prefix=["unshare", "-m", "sh", "-c", script, "sh"], cwd=tmp_path)
    live = corebusy.run("record", "-o", "small/run", *options, status=1, **on_small_disk)
    assert "No space left" in live.stderr and "small/run" in live.stderr
    assert corebusy.run("report", tmp_path / "run", *options).reports == live.reports != []


@pytest.mark.parametrize("room, left", [(0, ["run"]), (8192, ["run", "run.partial"])], ids=["full", "fills"])
def test_a_full_disk_leaves_the_earlier_recording_under_its_name(corebusy, spawn, tmp_path, room, left):
    holder = spawn(*with_private_mounts(f"mount -t tmpfs -o size=256k none {tmp_path}; echo on"), "sleep", 60)
    wait_until(lambda: holder.stdout)
    disk = Path(f"/proc/{holder.pid}/root{tmp_path}")
    corebusy.run("record", *BRIEF, "-o", "run", cwd=disk)
    before = (disk / "run").read_bytes()
    space = os.statvfs(disk)
    (disk / "filler").write_bytes(bytes(space.f_bavail * space.f_frsize - room))
    message = corebusy.run("record", "-I5ms", "-o", "run", cwd=disk, status=1).stderr.splitlines()[-1]
    assert "No space left" in message and left[-1] in message
    assert sorted(os.listdir(disk)) == ["filler", *left] and (disk / "run").read_bytes() == before
    assert corebusy.report("report", left[-1], "--view=stat", cwd=disk)["rows"]


@pytest.mark.parametrize("name, redirection", [
    ("/dev/stdout", ">>"), ("-", ">>"), ("-", "1<>"), ("/dev/fd/5", "5>>"), ("link", ">>")])
def test_a_redirection_to_a_recording_is_refused(corebusy, tmp_path, name, redirection):
    corebusy.run("record", *BRIEF, "-o", "old", cwd=tmp_path)
    before = (tmp_path / "old").read_bytes()
    (tmp_path / "link").symlink_to("/proc/self/fd/1")
    prefix = after_shell(f"exec {redirection}old")
    assert "not empty" in corebusy.run("record", *BRIEF, "-o", name, prefix=prefix, cwd=tmp_path, status=1).stderr
    assert (tmp_path / "old").read_bytes() == before and sorted(os.listdir(tmp_path)) == ["link", "old"]


def test_a_redirection_to_a_new_file_is_recorded_to(corebusy, tmp_path):
    corebusy.run("record", *BRIEF, "-o", "/dev/stdout", prefix=after_shell("exec >new"), cwd=tmp_path)
    assert corebusy.run("report", "new", "--view=stat", cwd=tmp_path).stderr == ""


def test_a_failed_write_does_not_cut_the_command_short(corebusy, workloads, tmp_path):
    argv = workloads.argv("spin", seconds=0.5)
    limited = dict(prefix=["prlimit", "--fsize=2048"], cwd=tmp_path)
    result = corebusy.run("record", "-I", "10ms", "--", *argv, status=125, **limited)
    assert "corebusy.data" in result.stderr and "cpu_s" in result.stdout


def test_names_outlive_the_program_and_its_map(corebusy, workloads, tmp_path):
    jit = workloads.start("jit", seconds=0.6, delay=0.4)
    corebusy.run("record", "-I", 0.1, "-p", jit.pid, cwd=tmp_path)
    os.unlink(f"/tmp/perf-{jit.pid}.map")
    report = corebusy.report("report", cwd=tmp_path)
    assert row(report, dso=f"perf-{jit.pid}.map")["symbol"] == "jitted loop"
