"""Limits, missing kernel features, failing calls and kill -9."""

import ctypes
import fcntl
import json
import os
import re
import shutil
import signal
import time
from pathlib import Path

import pytest

from harness.confinement import NEW_PID_NAMESPACE, after_shell, with_private_mounts
from harness.figures import complaint, count
from harness.machine import CPUS, descriptor_fields
from harness.output import row
from harness.paths import COREBUSY
from harness.process import run, wait_until

NO_BTF = with_private_mounts("mount -t tmpfs none /sys/kernel/btf")
NO_TRACEFS = with_private_mounts("for d in tracing debug; do mount -t tmpfs none /sys/kernel/$d; done")
VIEWS = ["stat", "stat --by=process", "stat --by=cgroup", "nmi", "profile"]
SETTINGS = ["bpf_stats_enabled", "nmi_watchdog", "perf_event_paranoid", "kptr_restrict",
            "perf_event_max_stack", "perf_event_mlock_kb", "sched_schedstats"]


def test_low_soft_limit_on_open_files_is_raised(corebusy):
    assert len(corebusy.report("-d10ms", prefix=after_shell("ulimit -Sn 8"))["rows"]) == len(CPUS)


@pytest.mark.parametrize("view", ["stat", "stat --by=cgroup --self-cost", "profile -g"])
def test_low_hard_limit_names_a_number_that_works(corebusy, view):
    options = [*view.split(), "-d20ms"]
    message = complaint(corebusy.run(*options, prefix=after_shell("ulimit -n 16"), status=1))
    assert "16" in message
    enough = after_shell(re.search(r"ulimit -n \d+", message)[0])
    assert "open files" not in str(corebusy.report(*options, prefix=enough)["unavailable"])


def test_no_locked_memory_is_needed(corebusy):
    assert corebusy.report("-d10ms", "--by=process", prefix=after_shell("ulimit -l 0"))["rows"]


def test_full_disk_fails_the_run(corebusy, tmp_path):
    prefix = with_private_mounts(f"mount -t tmpfs -o size=8k none {tmp_path}")
    message = complaint(corebusy.run("-I1ms", "--format=json", "-o", tmp_path / "out", prefix=prefix, status=1))
    assert "No space left" in message and str(tmp_path / "out") in message


def test_file_size_limit_fails_the_run(corebusy, tmp_path):
    result = corebusy.run("-I1ms", "-o", tmp_path / "out", prefix=after_shell("ulimit -f 4"), status=1)
    assert "too large" in complaint(result)


@pytest.mark.parametrize("prefix", [NO_BTF, NO_TRACEFS], ids=["btf", "tracefs"])
@pytest.mark.parametrize("view", VIEWS)
def test_views_work_without(corebusy, workloads, prefix, view):
    workloads.start("spin", seconds=30)
    report = corebusy.report(*view.split(), "-d50ms", prefix=prefix)
    assert report["total"]["nmi_count"] is not None if view == "nmi" else report["total"]["freq_mhz"] > 0


def test_btf_file_stands_in_for_the_kernels(corebusy, workloads, tmp_path):
    shutil.copy("/sys/kernel/btf/vmlinux", tmp_path / "btf")
    prefix = [*NO_BTF, *NEW_PID_NAMESPACE]
    options = ["--by=process", "--", *workloads.argv("spin", seconds=0.02)]
    assert "--btf" in complaint(corebusy.run(*options, prefix=prefix, status=125))
    assert row(corebusy.report("--btf", tmp_path / "btf", *options, prefix=prefix), comm="workload")["pid"] < 10


@pytest.mark.sanitize
def test_file_that_is_not_btf_is_named(corebusy, tmp_path):
    (tmp_path / "text").write_text("not BTF")
    assert str(tmp_path / "text") in complaint(corebusy.run("--by=cgroup", "--btf", tmp_path / "text", status=1))


def injecting(tmp_path, fault):
    return ["strace", "-o", tmp_path / "strace", "-e", f"trace={fault.split(':')[0]}", "-e", f"inject={fault}"]


def test_event_that_fails_on_one_cpu_is_never_passed_off_as_whole(corebusy, workloads, tmp_path):
    options = ["-d20ms", "-e", "page-faults"]
    corebusy.run(*options, prefix=injecting(tmp_path, "perf_event_open:error=ENOENT:when=60000"))
    calls = (tmp_path / "strace").read_text().splitlines()
    opened = {number: call for number, call in enumerate(calls, 1)
              if re.search(rf"}}, -1, {CPUS[-1]}, .* = \d+$", call)}
    for number, call in opened.items():
        prefix = injecting(tmp_path, f"perf_event_open:error=ENOENT:when={number}")
        report = corebusy.report(*options, prefix=prefix)
        assert f"CPU {CPUS[-1]}" in str(report["unavailable"]), call
        assert count(report, "page-faults") is not None
    assert "PAGE_FAULTS" in "".join(opened.values())


@pytest.mark.parametrize("fault", ["bpf:error=EPERM", "bpf:error=ENOSYS", "bpf:error=ENOMEM",
                                   "perf_event_open:error=EACCES"])
def test_refused_system_call_gets_one_message(corebusy, tmp_path, fault):
    assert "libbpf:" not in complaint(corebusy.run("-d10ms", prefix=injecting(tmp_path, fault), status=1))


def test_a_recorder_that_is_held_up_at_its_edges_leaves_no_gap(corebusy, tmp_path):
    held_up = injecting(tmp_path, "bpf:delay_exit=30000:when=1+13")
    corebusy.run("record", "-o", tmp_path / "kept", "--keep", "1h", "-I", "20ms", "-n", 30, prefix=held_up)
    assert "nothing was recorded" not in str(corebusy.report("report", tmp_path / "kept")["unavailable"])


def event_descriptors(pid):
    """Copies of a process's perf descriptors, in the order in which it opened them."""
    pidfd_getfd = 438
    links = sorted(Path(f"/proc/{pid}/fd").iterdir(), key=lambda link: int(link.name))
    with open(os.pidfd_open(pid)) as process:
        return [ctypes.CDLL(None).syscall(pidfd_getfd, process.fileno(), int(link.name), 0)
                for link in links if "perf_event" in os.path.realpath(link)]


@pytest.mark.parametrize("fault", ["falls", "stalls"])
def test_counter_that_fails_is_unknown_and_then_right_again(corebusy, workloads, cleanup, fault):
    enable, disable, reset = 0x2400, 0x2401, 0x2403
    stat = corebusy.start("-C", CPUS[-1], "-I1h", "-e", "minor-faults", "--format=json")
    *_, counter = descriptors = event_descriptors(stat.pid)
    for descriptor in descriptors:
        cleanup.callback(os.close, descriptor)

    def interval(faults):
        workloads.run("faults", count=faults, cpu=CPUS[-1])
        printed = stat.stdout.count("\n")
        stat.send_signal(signal.SIGUSR1)
        wait_until(lambda: stat.stdout.count("\n") > printed)
        return json.loads(stat.stdout.splitlines()[-1])

    assert count(interval(50_000), "minor-faults") >= 50_000
    fcntl.ioctl(counter, reset if fault == "falls" else disable)
    if fault == "stalls":
        interval(1)  # in which it ran for a part
    assert count(interval(1000), "minor-faults") is None
    fcntl.ioctl(counter, enable)
    assert 2000 <= count(interval(2000), "minor-faults") < 30_000


def kernel_objects(kind):
    return {each["id"] for each in json.loads(run("bpftool", "--json", kind, "show").stdout)}


def machine_settings():
    files = [Path("/proc/sys/kernel", name) for name in SETTINGS]
    return {file: file.read_text() for file in [*files, Path("/proc/self/mounts")] if file.exists()}


def test_kill_at_any_moment_leaves_nothing_behind(corebusy, spawn, tmp_path):
    """Perf events live only as long as a descriptor or a BPF map holds them."""
    settings = machine_settings()
    before = {kind: kernel_objects(kind) for kind in ("prog", "map", "link")}
    views = ["stat --self-cost -I1ms", "stat --by=cgroup -I1ms", "nmi", "profile -g", "record"]
    for view in map(str.split, views):
        for delay in (0.002, 0.006, 0.015, 0.04):
            starting = spawn(COREBUSY, *view, cwd=tmp_path)
            time.sleep(delay)
            starting.stop(signal.SIGKILL).expect(-signal.SIGKILL)
        running = corebusy.start(*view, cwd=tmp_path)
        assert descriptor_fields(running.pid, "prog_id")
        running.stop(signal.SIGKILL)
    for kind, old in before.items():
        wait_until(lambda: kernel_objects(kind) <= old, timeout=10)
    assert machine_settings() == settings


def test_command_that_outlives_a_kill_holds_nothing_of_ours(corebusy):
    stat = corebusy.start("--", "sh", "-c", "echo $$; exec sleep 60")
    command = int(wait_until(lambda: stat.stdout))
    stat.stop(signal.SIGKILL)
    held = [path.readlink().name for path in Path(f"/proc/{command}/fd").iterdir()]
    assert held and not any("anon_inode" in name for name in held)
