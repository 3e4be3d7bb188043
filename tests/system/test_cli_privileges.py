"""What each command needs when it is not run as root."""

import os
import platform
import shutil
import tempfile
from pathlib import Path

import pytest

from harness.confinement import NOBODY, as_nobody
from harness.figures import complaint
from harness.output import only, row
from harness.paths import COREBUSY, WORKLOADS
from harness.process import run

LEAST = ("bpf", "perfmon")
needs_perfmon_to_suffice = pytest.mark.skipif(
    int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) > 2,
    reason="with perf_event_paranoid above 2, this kernel asks for CAP_SYS_ADMIN")


@pytest.fixture(scope="module")
def nobody():
    """Runs corebusy as a user who may be unable to reach the build directory."""
    with tempfile.TemporaryDirectory() as home:
        os.chown(home, NOBODY, NOBODY)
        shutil.copy(COREBUSY, Path(home, "corebusy"))
        shutil.copy(WORKLOADS / "workload", home)
        yield lambda capabilities, *args, **options: run(
            *as_nobody(*capabilities), "./corebusy", *args, cwd=home, **options)


@pytest.mark.parametrize("capabilities", [(), ("bpf",), ("perfmon",)], ids=["none", "bpf", "perfmon"])
@pytest.mark.parametrize("command", ["stat", "nmi", "profile", "record"])
def test_too_few_get_one_message_with_the_remedy(nobody, capabilities, command):
    message = complaint(nobody(capabilities, command, "-d10ms", status=1))
    assert "sudo" in message and "CAP_BPF and CAP_PERFMON" in message


def test_command_is_not_run_unmeasured(nobody):
    assert "sudo" in complaint(nobody((), "--", "echo", "ran", status=125))


def test_root_of_a_user_namespace_is_told_why(corebusy):
    message = complaint(corebusy.run("-d10ms", prefix=["unshare", "--map-root-user"], status=1))
    assert "on the host" in message


def test_check_without_privileges_gives_the_remedy(nobody):
    result = nobody((), "check", status=None)
    assert "sudo" in result.stdout and result.stderr == ""


@needs_perfmon_to_suffice
@pytest.mark.parametrize("typed", ["stat", "stat --by=process", "stat --by=cgroup", "nmi", "profile -g"])
def test_bpf_and_perfmon_are_enough(nobody, typed):
    spin = ["sh", "-c", "./workload spin seconds=0.1 >/dev/null"]
    report = nobody(LEAST, *typed.split(), "-a", "--format=json", "-o-", "--", *spin).report
    if typed == "nmi":
        assert report["total"]["nmi_count"] is not None or platform.machine() != "x86_64"
    else:
        assert report["total"]["freq_mhz"] > 0 and report["rows"]


@needs_perfmon_to_suffice
def test_another_users_process_can_be_followed(nobody, workloads):
    spinner = workloads.start("spin", seconds=30)
    report = nobody(LEAST, "-p", spinner.pid, "--by=process", "-d50ms", "--format=json").report
    assert only(report["rows"])["pid"] == spinner.pid


@needs_perfmon_to_suffice
def test_recording_needs_the_two_and_reporting_none(nobody):
    nobody(LEAST, "record", "--", "./workload", "spin", "seconds=0.1")
    assert row(nobody((), "report", "--by=symbol", "--format=json").report, symbol="hot")


@needs_perfmon_to_suffice
def test_serve_and_check_need_only_the_two(nobody):
    nobody(LEAST, "serve", "--textfile=metrics.prom", "-I20ms", "-n2")
    assert row(nobody(LEAST, "check", "--format=json").report, subject="freq_mhz")["status"] == "available"


@needs_perfmon_to_suffice
def test_self_cost_names_the_capability_that_it_lacks(nobody):
    result = nobody(LEAST, "-d10ms", "--self-cost", status=None)
    assert "CAP_SYS_ADMIN" in result.stdout + result.stderr
