"""A wrapped command runs as it would alone, and its status is passed on."""

import signal
import statistics
import subprocess

import pytest
from pytest import approx

from harness.confinement import after_shell
from harness.figures import count, event
from harness.output import json_lines, only
from harness.paths import COREBUSY
from harness.process import run, wait_until

pytestmark = pytest.mark.sanitize


@pytest.mark.parametrize("options", [[], ["-a", "-I", "10ms"]], ids=["once", "intervals"])
@pytest.mark.parametrize("script, status", [("exit 7", 7), ("kill -KILL $$", 137)])
def test_status_is_the_commands(corebusy, options, script, status):
    assert corebusy.reports(*options, "--", "sh", "-c", script, status=status)


def test_command_that_cannot_run(corebusy, tmp_path):
    (tmp_path / "text").write_text("not executable")
    for name, status in [("missing", 127), ("text", 126), ("", 126)]:
        message = only(corebusy.run("--", tmp_path / name, status=status).stderr.splitlines())
        assert str(tmp_path / name) in message


def test_own_failure_is_125_and_lets_the_command_finish(corebusy):
    script = "sleep 0.1; echo done"
    result = corebusy.run("-I10ms", "-o/dev/full", "--", "sh", "-c", script, status=125)
    assert result.stdout == "done\n" and "No space left" in result.stderr


def test_stdin_and_stdout_are_the_commands(corebusy, tmp_path):
    (tmp_path / "input").write_text("some input\n")
    with open(tmp_path / "input") as text:
        result = corebusy.run("--", "cat", stdin=text)
    assert result.stdout == "some input\n"
    for words in ("task-clock", "seconds time elapsed", "seconds user", "seconds sys"):
        assert words in result.stderr


def test_arguments_are_passed_untouched(corebusy):
    words = ["--help", "", "--", "-d", "a b"]
    assert corebusy.run("--", "printf", "<%s>", *words).stdout == "".join(f"<{word}>" for word in words)


@pytest.mark.parametrize("command", [
    ["grep", "-E", "^(Sig(Blk|Ign)|Cpus_allowed|Umask)", "/proc/self/status"],
    ["cat", "/proc/self/limits"],
    ["ls", "/proc/self/fd"],
    ["env"],
], ids=["signals", "limits", "descriptors", "environment"])
def test_command_inherits_what_it_would_alone(corebusy, tmp_path, command):
    unusual = [*after_shell("ulimit -Sn 200; exec 7</dev/null"),
               "env", "--ignore-signal=USR1,PIPE,CHLD", "--block-signal=USR2"]
    wrapped = corebusy.run("-o", tmp_path / "out", "--", *command, prefix=unusual)
    assert wrapped.stdout == run(*unusual, *command).stdout


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM], ids=lambda n: n.name)
def test_signal_reaches_the_command(corebusy, number):
    script = "trap 'exit 9' INT TERM; echo armed >&2; while :; do sleep 0.01; done"
    stat = corebusy.start("--format=json", "-o-", "--", "sh", "-c", script)
    wait_until(lambda: stat.stderr)
    assert stat.stop(number).expect(9).report["command"]["runs"] == 1


def test_duration_ends_the_command(corebusy):
    assert corebusy.report("-d", "50ms", "--", "sleep", 60, timeout=10)["duration_s"] < 5


def test_closed_pipe_keeps_the_commands_status(spawn):
    stat = spawn(COREBUSY, "-I10ms", "-o-", "--", "sh", "-c", "sleep 0.1; exit 7", stdout=subprocess.PIPE)
    stat.popen.stdout.close()
    stat.wait().expect(7)


def test_summary_has_elapsed_user_and_system_time(corebusy, workloads):
    reports, result = corebusy.run_json("--", *workloads.argv("spin", seconds=0.2, percent=50))
    command, own = only(reports)["command"], result.measured
    assert own["wall_s"] <= command["elapsed_s"] < own["wall_s"] + 0.2
    assert command["user_s"] + command["system_s"] == approx(own["cpu_s"], abs=0.005)


def test_repeat_gives_the_mean_and_spread(corebusy, workloads, tmp_path):
    workload = workloads.argv("faults")[0]
    script = f"echo >>runs; exec {workload} faults count=$(wc -l <runs)0000"
    reports, result = corebusy.run_json("-r", 3, "--", "sh", "-c", script, cwd=tmp_path)
    faults = [each["faults"] for each in json_lines(result.stdout)]
    assert faults == [10_000, 20_000, 30_000] and only(reports)["command"]["runs"] == 3
    assert count(only(reports), "page-faults") == approx(20_000, abs=500)
    # As in perf, the spread is the standard error of the mean.
    error = 100 * statistics.stdev(faults) / len(faults) ** 0.5 / statistics.mean(faults)
    assert event(only(reports), "page-faults")["spread_percent"] == approx(error, rel=0.03)


def test_repeat_stops_at_a_failure(corebusy):
    assert corebusy.run("-r", 5, "--", "sh", "-c", "echo ran; exit 6", status=6).stdout == "ran\n"
