"""No stalled reader, terminal or file system makes corebusy ignore a signal or stop serving."""

import os
import re
import signal
import socket
import subprocess
import termios
import time
from pathlib import Path

import pytest

from harness.confinement import after_shell
from harness.machine import descriptor_fields, heap_bytes
from harness.metrics import Endpoint, Metrics
from harness.output import parse_reports
from harness.paths import COREBUSY
from harness.process import wait_until
from harness.stalling_fs import StallingFs
from harness.streams import KINDS, Stream

ENDS_WITHIN_S = 3  # it waits one second for the first stalled output, and less for each other
ALWAYS_FAILS = ["--fail-if", "any:cpu_percent>=0"]


@pytest.fixture
def disk(spawn, tmp_path):
    disk = StallingFs(spawn, tmp_path)
    yield disk
    disk.resume()  # or a caller that is stuck could not be cleaned up


def give_up(process, number=signal.SIGTERM, status=1):
    process.send_signal(number)
    return process.wait(ENDS_WITHIN_S).expect(status)


def wait_until_signals_are_taken_over(process):
    def blocked():
        return int(re.search(r"SigBlk:\s*(\w+)", Path(f"/proc/{process.pid}/status").read_text())[1], 16)

    wait_until(lambda: blocked() >> signal.SIGTERM - 1 & 1)


@pytest.mark.parametrize("kind, number", zip(KINDS, [signal.SIGHUP, signal.SIGINT, signal.SIGTERM]), ids=KINDS)
def test_stat_ends_though_nothing_reads_reports_or_messages(corebusy, cleanup, kind, number):
    stream = Stream(cleanup, kind).fill()
    stat = corebusy.start("-I5ms", stdout=stream.writer, stderr=stream.writer)
    time.sleep(0.05)
    assert os.get_blocking(stream.writer), "other writers would get EAGAIN"
    give_up(stat, number)


def test_wrapped_command_gets_the_signal_though_stderr_is_stalled(corebusy, cleanup):
    stat = corebusy.start("-I5ms", "--", "sleep", 60, stderr=Stream(cleanup, "pty").fill().writer)
    time.sleep(0.05)
    give_up(stat, status=128 + signal.SIGTERM)


def test_without_a_signal_a_stall_loses_nothing(corebusy, cleanup):
    pipe = Stream(cleanup, "pipe").fill()
    stat = corebusy.start("-I5ms", "-n3", "--format=json", stdout=pipe.writer)
    time.sleep(1.3)
    text = pipe.read()
    stat.wait().expect()
    assert len(parse_reports((text + pipe.read()).decode().lstrip("\n"))) == 3


def test_slow_reader_gets_the_whole_last_report(corebusy, workloads, cleanup):
    pipe = Stream(cleanup, "pipe").fill()
    stat = corebusy.start("-d1h", "--by=process", "--top=50", "--format=json", stdout=pipe.writer)
    workloads.run("children", count=50, each=0)
    stat.send_signal(signal.SIGINT)
    text = b""
    for _ in range(4):
        time.sleep(0.4)
        assert stat.popen.poll() is None
        text += pipe.read(4096)
    while (block := pipe.read()) or stat.popen.poll() is None:
        text += block
    stat.wait().expect()
    assert len(parse_reports((text + pipe.read()).decode().lstrip("\n"))[0]["rows"]) >= 50


def test_record_ends_though_nothing_reads_the_recording(spawn, cleanup):
    recorder = spawn(COREBUSY, "record", "-o-", stdout=Stream(cleanup, "pipe").fill().writer)
    wait_until_signals_are_taken_over(recorder)
    assert "gave up on standard output" in give_up(recorder).stderr


def test_recording_is_complete_though_nothing_reads_the_reports(corebusy, cleanup, tmp_path):
    stalled = Stream(cleanup, "pipe").fill().writer
    give_up(corebusy.start("record", "-I5ms", "--view=stat", stdout=stalled, cwd=tmp_path))
    assert corebusy.run("report", "--view=stat", cwd=tmp_path).stderr == ""


@pytest.mark.parametrize("command", ["stat", "record"])
def test_fifo_that_nobody_opens(spawn, tmp_path, command):
    os.mkfifo(tmp_path / "fifo")
    process = spawn(COREBUSY, command, "-o", tmp_path / "fifo")
    wait_until_signals_are_taken_over(process)
    assert "fifo" in give_up(process, signal.SIGHUP).stderr


def test_ready_descriptor_that_is_full(spawn, cleanup):
    full = Stream(cleanup, "pipe").fill().writer
    stat = spawn(COREBUSY, "-d1h", "--ready-fd", full, pass_fds=[full])
    wait_until_signals_are_taken_over(stat)
    assert "--ready-fd" in give_up(stat).stderr


@pytest.mark.parametrize("cause", [pytest.param("unread", marks=pytest.mark.sanitize), "flow-control"])
def test_top_ends_and_restores_the_modes_of_a_stalled_terminal(corebusy, cleanup, cause):
    pty = Stream(cleanup, "pty")
    usual_modes = termios.tcgetattr(pty.writer)
    streams = dict.fromkeys(["stdin", "stdout", "stderr"], pty.writer)
    top = corebusy.start("top", "-I10ms", env={"TERM": "xterm"}, **streams)
    assert termios.tcgetattr(pty.writer) != usual_modes
    if cause == "unread":
        pty.fill()
    else:
        termios.tcflow(pty.writer, termios.TCOOFF)
    os.write(pty.reader, b"?")  # so that there is much to draw
    time.sleep(0.1)
    give_up(top)
    assert termios.tcgetattr(pty.writer) == usual_modes
    if cause == "unread":
        assert b"\x1b[?1049l" in b"".join(iter(pty.read, b"")), "the usual screen is not brought back"


@pytest.mark.parametrize("command, call", [
    ("stat", "create"), pytest.param("stat", "write", marks=pytest.mark.sanitize), ("stat", "flush"),
    ("record", "lookup"), ("record", "rename"), ("record", "write"),
])
def test_file_system_that_hangs_in(spawn, disk, command, call):
    if command == "record":
        (disk.store / "out").write_text("precious")
    disk.stall(call)
    process = spawn(COREBUSY, command, "-I5ms", "-n3", "-o", disk.path / "out", stderr=subprocess.PIPE)
    disk.wait_for_caller()
    programs = descriptor_fields(process.pid, "prog_id")
    process.send_signal(signal.SIGTERM)
    # This also waits for the end of the pipe, as a shell's $(...) would.
    assert b"gave up on" in process.popen.communicate(timeout=ENDS_WITHIN_S)[1]
    assert process.popen.returncode == 1 and programs
    wait_until(lambda: spawn("bpftool", "prog", "show", "id", programs[0]).wait().status != 0, 10)
    if command == "record":
        assert b"precious" in [file.read_bytes() for file in disk.store.iterdir()]


def test_redirection_to_a_file_system_that_hangs(corebusy, disk):
    stat = corebusy.start("-I5ms", prefix=after_shell(f"exec >{disk.path}/out 2>&1"))
    wait_until(lambda: "FREQ" in (disk.store / "out").read_text())
    disk.stall()
    disk.wait_for_caller()
    give_up(stat)


def test_nothing_outlives_a_kill(corebusy, cleanup, tmp_path):
    stalled = Stream(cleanup, "pipe").fill().writer
    server = corebusy.start("serve", "--textfile", tmp_path / "a.txt", stderr=stalled)
    children = Path(f"/proc/{server.pid}/task").glob("*/children")
    writers = [Path("/proc", pid, "fd/2") for each in children for pid in each.read_text().split()]
    assert writers
    server.stop(signal.SIGKILL)
    wait_until(lambda: not any(each.exists() for each in writers), ENDS_WITHIN_S)


def test_report_is_written_when_no_task_can_be_started(corebusy, cgroups):
    full = cgroups.make("full", v1="pids")
    (full.path / "pids.max").write_text("1")
    assert corebusy.report("-d10ms", cgroup=full)["rows"]


class Server(Endpoint):
    """`serve` on a port that is known without reading its stderr."""

    def __init__(self, corebusy, *args, **options):
        with socket.socket() as reserved:
            reserved.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            reserved.bind(("127.0.0.1", 0))
            self.address = reserved.getsockname()
            self.process = corebusy.start("serve", "--listen", self.address[1], *args, **options)

    def dropped(self, kind):
        return self.scrape().value("dropped_output_total", kind=kind)


@pytest.mark.sanitize
def test_serve_answers_while_stderr_is_stalled_and_counts_what_it_drops(corebusy, cleanup):
    pipe = Stream(cleanup, "pipe")
    server = Server(corebusy, "-I1ms", *ALWAYS_FAILS * 4, stderr=pipe.writer)
    wait_until(lambda: server.dropped("messages") > 0)
    before = server.dropped("messages")
    wait_until(lambda: server.dropped("messages") > before + 500)
    server.process.send_signal(signal.SIGTERM)
    text = b""
    while (block := pipe.read()) or server.process.popen.poll() is None:
        text += block
    server.process.wait().expect(3)
    assert sum(map(int, re.findall(rb"(\d+) messages were dropped", text))) > before + 500
    assert all(line.startswith(b"corebusy: ") for line in text.splitlines())


def test_serve_starts_keeps_its_size_and_ends_with_stderr_stalled_throughout(corebusy, cleanup):
    server = Server(corebusy, "-I1ms", *ALWAYS_FAILS * 20, stderr=Stream(cleanup, "socket").fill().writer)
    before = wait_until(lambda: server.dropped("messages"))
    size = heap_bytes(server.process.pid)
    wait_until(lambda: server.dropped("messages") > before + 10_000)
    assert heap_bytes(server.process.pid) - size < 256 * 1024
    give_up(server.process, status=3)


@pytest.mark.parametrize("call", [pytest.param("write", marks=pytest.mark.sanitize), "rename"])
def test_serve_answers_while_its_textfile_is_stalled_and_then_catches_up(corebusy, disk, call):
    server = Server(corebusy, "-I20ms", "--textfile", disk.path / "a.prom")
    disk.stall(call)
    wait_until(lambda: "has stalled" in server.process.stderr, 10)
    during = server.scrape()
    assert during.value("dropped_output_total", kind="textfile") > 10
    assert Metrics((disk.store / "a.prom").read_bytes()).read_at < during.read_at - 0.9
    disk.resume()
    server.process.stop().expect()
    assert Metrics((disk.store / "a.prom").read_bytes()).read_at > during.read_at
    assert os.listdir(disk.store) == ["a.prom"]


def test_serve_starts_and_ends_with_its_textfile_stalled_throughout(corebusy, disk):
    disk.stall()
    server = Server(corebusy, "-I20ms", "--textfile", disk.path / "a.prom")
    wait_until(lambda: server.dropped("textfile") > 0)
    assert "gave up on" in give_up(server.process).stderr
