"""Signals, pipes and descriptors: what a script relies on."""

import os
import signal
import subprocess
import time

import pytest

from harness.confinement import after_shell
from harness.figures import complaint
from harness.output import parse_reports
from harness.paths import COREBUSY
from harness.process import wait_until

pytestmark = pytest.mark.sanitize


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP], ids=lambda n: n.name)
def test_signal_ends_the_run_with_a_whole_report(corebusy, number):
    stat = corebusy.start("-I", "1h", "--summary", "--format=json")
    time.sleep(0.05)
    last, summary = stat.stop(number).expect().reports
    assert summary["summary"] and 0.05 <= last["duration_s"] == summary["duration_s"] < 30


def test_interrupt_works_in_a_background_job_that_ignores_it(corebusy):
    stat = corebusy.start("-d", "1h", "--format=json", prefix=after_shell("trap '' INT"))
    assert stat.stop().expect().report


def test_hangup_is_ignored_under_nohup(corebusy):
    stat = corebusy.start("-d", 0.2, "--format=json", prefix=["nohup"])
    assert stat.stop(signal.SIGHUP).expect().report["duration_s"] > 0.19


@pytest.mark.parametrize("options", [["-d", "1h"], ["-I", "1h"], ["--", "sleep", 60]], ids=lambda o: o[0])
def test_usr1_prints_a_report_and_the_run_goes_on(corebusy, options):
    stat = corebusy.start("--format=json", "-o", "-", *options)
    for expected in (1, 2):
        stat.send_signal(signal.SIGUSR1)
        wait_until(lambda: stat.stdout.count("\n") == expected)
    elapsed = [each["elapsed_s"] for each in stat.stop().reports]
    assert len(elapsed) == 3 and elapsed == sorted(set(elapsed))


def test_each_report_is_flushed_and_a_closed_pipe_ends_the_run_quietly(spawn):
    stat = spawn(COREBUSY, "-I", 0.2, "--format=json", stdout=subprocess.PIPE)
    with stat.popen.stdout as pipe:
        assert len(parse_reports(os.read(pipe.fileno(), 1 << 20).decode())) == 1
    assert stat.wait(timeout=5).expect().stderr == ""


@pytest.mark.parametrize("options", [["-d10ms"], ["-I10ms", "--format=json"], ["check"], ["--help"]],
                         ids=lambda o: o[0])
def test_failed_write_fails_the_run(corebusy, options):
    with open("/dev/full", "w") as full:
        assert "No space left" in complaint(corebusy.run(*options, stdout=full, status=1))


def test_closed_stdout_fails_the_run(corebusy):
    assert "standard output" in complaint(corebusy.run("-d10ms", prefix=after_shell("exec >&-"), status=1))


def test_output_file_replaces_stdout(corebusy, tmp_path):
    output = tmp_path / "out"
    output.write_text("stale\n" * 10_000)
    result = corebusy.run("-d10ms", "-o", output)
    assert (result.stdout, result.stderr) == ("", "")
    assert "FREQ MHz" in output.read_text() and "stale" not in output.read_text()


def test_output_to_a_descriptors_path_keeps_what_was_there(corebusy, tmp_path):
    (tmp_path / "log").write_text("earlier\n")
    corebusy.run("-d10ms", "-o", "/dev/stdout", prefix=after_shell("exec >>log"), cwd=tmp_path)
    text = (tmp_path / "log").read_text()
    assert text.startswith("earlier\n") and "FREQ MHz" in text


def test_ready_descriptor_gets_one_line_and_is_closed(spawn):
    reader, writer = os.pipe()
    stat = spawn(COREBUSY, "--ready-fd", writer, "--", "sleep", 60, pass_fds=[writer])
    os.close(writer)
    with open(reader) as ready:
        assert ready.read() == "ready\n"
    assert stat.popen.poll() is None


def test_work_right_after_ready_is_counted(corebusy, workloads):
    stat = corebusy.start("-d", "1h", "-e", "page-faults", "--format=json")
    workloads.run("faults", count=20_000)
    assert stat.stop().expect().report["events"][0]["count"] >= 20_000
