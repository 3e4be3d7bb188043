"""A profile keeps no mount busy, outlasts a stalled one, and leaves other programs their speed."""

import re
import signal
import time
from pathlib import Path

import pytest
from harness.noise import attempts, noisy
from harness.paths import WORKLOADS
from harness.process import run, wait_until
from harness.profiles import copy_program, heaviest, share, values
from harness.stalling_fs import StallingFs

PATIENCE_S = 10
WHOLE_MACHINE = ["profile", "--format", "json", "-I", 0.1, "--summary"]


@pytest.fixture
def inside(spawn):
    """A prefix that runs commands in one private mount namespace."""
    holder = spawn("unshare", "--mount", "sh", "-c", "echo ready; exec sleep 600")
    wait_until(lambda: holder.stdout)
    return ["nsenter", "--mount", "--target", holder.pid]


@pytest.fixture
def volume(inside, tmp_path):
    """A mount in that namespace, with programs and a /tmp of its own."""
    run(*inside, "mount", "-t", "tmpfs", "none", tmp_path)
    programs = [WORKLOADS / name for name in ("spin_pie", "plugin_alpha.so", "workload")]
    run(*inside, "cp", *programs, tmp_path)
    run(*inside, "mkdir", tmp_path / "tmp")
    return tmp_path


def wait_for_symbol(profiler, symbol):
    wait_until(lambda: f'"{symbol}"' in profiler.stdout, timeout=PATIENCE_S)


@pytest.mark.parametrize("profiler_is_inside", [True, False], ids=["same", "other-namespace"])
@pytest.mark.parametrize(
    "command, symbol",
    [
        ('exec "$0/spin_pie" 0.3', "hot"),
        ('exec chroot "$0" /workload spin seconds=0.3', "hot"),
        # It ends between two intervals' ends, at which its perf map is read.
        ('exec chroot "$0" /workload jit seconds=0.25 delay=0', "jitted loop"),
    ],
    ids=["program", "chroot", "jit"],
)
def test_a_mount_is_free_as_soon_as_its_program_has_ended(
    corebusy, inside, volume, profiler_is_inside, command, symbol
):
    profiler = corebusy.start(*WHOLE_MACHINE, prefix=inside if profiler_is_inside else [])
    run(*inside, "sh", "-ec", f'({command}); umount "$0"', volume)
    assert symbol in values(profiler.stop().reports[-1], "symbol")


def test_a_mount_is_free_once_its_library_is_unloaded(corebusy, spawn, inside, volume):
    profiler = corebusy.start(*WHOLE_MACHINE, prefix=inside)
    plugins = [volume / "plugin_alpha.so", *[WORKLOADS / "plugin_beta.so"] * 200]
    spawn(*inside, WORKLOADS / "plugin_host", 0.3, *plugins)
    wait_for_symbol(profiler, "beta_hot")
    run(*inside, "umount", volume)
    assert "alpha_hot" in values(profiler.stop().reports[-1], "symbol")


@pytest.mark.sanitize
def test_a_program_keeps_its_names_after_its_mount_has_gone(corebusy, inside, volume):
    script = '"$0/spin_pie" 0.15; umount "$0"'
    report = corebusy.report("profile", "--", "sh", "-ec", script, volume, prefix=inside)
    assert heaviest(report, comm="spin_pie") == ("spin_pie", "hot")
    assert not [name for name in values(report, "comm") if name.startswith("corebusy-")]


def test_debug_files_on_a_mount_of_their_own(corebusy, inside, tmp_path):
    program, folder = tmp_path / "app", tmp_path / ".debug"
    folder.mkdir()
    run(*inside, "mount", "-t", "tmpfs", "none", folder)
    run(*inside, "cp", WORKLOADS / "spin_pie", folder / "full")
    run(*inside, "objcopy", "-S", f"--add-gnu-debuglink={folder}/full", folder / "full", program)
    profiler = corebusy.start(*WHOLE_MACHINE, prefix=inside)
    run(*inside, program, 0.3)
    wait_for_symbol(profiler, "hot")
    time.sleep(0.2)  # for its last samples
    run(*inside, "umount", folder)


def run_from_fuse(spawn, program):
    """Starts a spinning program on a file system of its own, which is returned."""
    program.parent.mkdir()
    file_system = StallingFs(spawn, program.parent)
    copy_program("spin_pie", file_system.store / program.name)
    process = spawn(file_system.path / program.name, 60)
    wait_until(lambda: int(Path(f"/proc/{process.pid}/schedstat").read_text().split()[0]) > 2e7)
    return file_system


@pytest.mark.parametrize("calls", [[], ["open"], ["read"], ["flush"]], ids=str)
def test_a_stalled_file_system_costs_only_its_names(corebusy, spawn, tmp_path, calls):
    stalling = run_from_fuse(spawn, tmp_path / "first/stalled")
    stalling.stall(*calls)
    try:
        profiler = corebusy.start(*WHOLE_MACHINE)
        stalling.wait_for_caller()
        run_from_fuse(spawn, tmp_path / "second/sound")
        wait_until(lambda: profiler.stdout.count('"hot"') > 5, timeout=PATIENCE_S)
        profiler.send_signal(signal.SIGTERM)
        *intervals, summary = profiler.wait(timeout=3).expect().reports
    finally:
        stalling.resume()  # which alone frees whoever waits for it
    assert heaviest(summary, comm="sound") == ("sound", "hot")
    assert heaviest(summary, dso="stalled")[1].startswith("stalled+0x")
    assert max(report["duration_s"] for report in intervals) < 1


def deferred_work_interrupts():
    line = re.search(r"^ *(IWI|IPI\d):([ \d]+) IRQ work", Path("/proc/interrupts").read_text(), re.M)
    return sum(map(int, line[2].split()))


@pytest.mark.parametrize("kind", ["mmap", "mprotect"])
@attempts(3)
def test_mapping_code_raises_no_interrupt_each_time(corebusy, kind):
    before = deferred_work_interrupts()
    _, result = corebusy.run_json("profile", "-a", "--", WORKLOADS / "mappings", kind, 0.3)
    interrupts, turns = deferred_work_interrupts() - before, result.measured["turns"]
    with noisy():
        assert interrupts < turns / 50


@attempts(3)
def test_short_programs_are_named_beside_a_storm_of_mappings(corebusy, spawn):
    spawn(WORKLOADS / "mappings", "exec", 60)
    script = 'for _ in $(seq 15); do "$0" 0.02; done'
    report = corebusy.report("profile", "--", "sh", "-c", script, WORKLOADS / "spin_pie")
    with noisy():
        assert share(report, symbol="hot") > 0.8 * share(report, comm="spin_pie") > 0
