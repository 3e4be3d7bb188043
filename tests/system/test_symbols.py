"""Every kind of code gets its name, and code without one never gets another's."""

import lzma
import re
import signal
from pathlib import Path

import pytest
from harness.noise import attempts, noisy
from harness.output import json_lines
from harness.paths import WORKLOADS
from harness.process import run, wait_until
from harness.profiles import copy_program, heaviest, repeated, share, values
from harness.workloads import WORK_CPU

CXX_HOT = "shapes::Spinner<int>::hot"
PLUGINS = [WORKLOADS / "plugin_alpha.so", WORKLOADS / "plugin_beta.so"]


def wait_for_mapping(process, name):
    wait_until(lambda: name in Path(f"/proc/{process.pid}/maps").read_text())


@pytest.mark.sanitize
@pytest.mark.parametrize(
    "program, symbol", [("spin_pie", "hot"), ("spin_no_pie", "hot"), ("spin_cxx", CXX_HOT)]
)
def test_programs(corebusy, program, symbol):
    report = corebusy.report("profile", "--", WORKLOADS / program, 0.1)
    assert heaviest(report) == (program, symbol)


@pytest.mark.sanitize
def test_kernel(corebusy):
    report = corebusy.report("profile", "--", *"dd if=/dev/urandom of=/dev/null count=50k".split())
    names = {line.split()[2] for line in Path("/proc/kallsyms").read_text().splitlines()}
    in_kernel = [each for each in report["rows"] if each["dso"] == "[kernel.vmlinux]"]
    assert len(in_kernel) > 1 and {each["symbol"] for each in in_kernel} <= names
    assert share(report, dso="[kernel]") == 0


def test_hidden_kernel_symbols_are_one_row_and_one_warning(corebusy, workloads):
    hide = ["setpriv", "--bounding-set=-syslog", "--inh-caps=-syslog"]
    assert int(run(*hide, "head", "-1", "/proc/kallsyms").stdout.split()[0], 16) == 0
    faulter = workloads.start("faults", count=10**9)
    options = ["-p", faulter.pid, "-I", 0.1, "-n", 3]
    reports, result = corebusy.run_json("profile", *options, prefix=hide)
    assert [heaviest(report) for report in reports] == [("[kernel]", "[kernel]")] * 3
    assert result.stderr.count("kernel symbols") == 1


@pytest.mark.sanitize
def test_vdso(corebusy, workloads):
    report = corebusy.report("profile", "--", *workloads.argv("vdso", seconds=0.2))
    assert "clock_gettime" in heaviest(report, dso="[vdso]")[1]


def test_shared_library(corebusy):
    loop = "import zlib\nfor _ in range(300): zlib.adler32(bytes(1000000))"
    report = corebusy.report("profile", "--", "/usr/bin/python3", "-c", loop)
    assert any(r["dso"].startswith("libz.so") and "adler32" in r["symbol"] for r in report["rows"])


@pytest.mark.parametrize("seconds, rounds", [(0.15, 1), (0.02, 10)])
@attempts(3)
def test_plugins_that_take_turns_at_one_address(corebusy, seconds, rounds):
    report = corebusy.report("profile", "--", WORKLOADS / "plugin_host", seconds, *PLUGINS * rounds)
    found = [share(report, dso=f"plugin_{name}.so", symbol=f"{name}_hot") for name in ("alpha", "beta")]
    assert all(found) and sum(found) == pytest.approx(sum(share(report, symbol=f"{name}_hot")
                                                          for name in ("alpha", "beta")))
    with noisy():
        assert found == pytest.approx([50, 50], abs=5)


@pytest.mark.parametrize("program", ["spin_pie", "spin_no_pie"])
@pytest.mark.parametrize("scope", [[], ["-a"]], ids=["command", "machine"])
@attempts(3)
def test_processes_that_lived_20_ms(corebusy, program, scope):
    report = corebusy.report("profile", *scope, "--", *repeated(20, WORKLOADS / program, 0.02))
    assert share(report, dso=program, symbol="hot") > 0
    assert share(report, comm=program, symbol="[unknown]") == 0
    with noisy():
        assert share(report, dso=program, symbol="hot") > 0.85 * share(report, comm=program)


def test_a_process_that_ended_while_corebusy_was_stopped(corebusy):
    profiler = corebusy.start("profile", "--format", "json")
    profiler.send_signal(signal.SIGSTOP)
    run(WORKLOADS / "spin_pie", 0.05)
    profiler.send_signal(signal.SIGCONT)
    assert heaviest(profiler.stop().report, comm="spin_pie") == ("spin_pie", "hot")


@pytest.mark.parametrize("own_proc", [["--mount-proc"], []], ids=["own-proc", "outer-proc"])
def test_from_inside_a_pid_namespace(corebusy, own_proc):
    inside = ["unshare", "-pf", *own_proc]
    report = corebusy.report("profile", "--", WORKLOADS / "spin_pie", 0.1, prefix=inside)
    assert heaviest(report) == ("spin_pie", "hot")


def test_a_process_whose_main_thread_has_ended(corebusy, spawn):
    program = """import ctypes, threading
def spin():
    while True: pass
threading.Thread(target=spin).start()
ctypes.CDLL(None).pthread_exit(0)"""
    python = spawn("/usr/bin/python3", "-c", program)
    wait_until(lambda: "zombie" in Path(f"/proc/{python.pid}/status").read_text(), timeout=10)
    report = corebusy.report("profile", "-p", python.pid, "-d", 0.1)
    assert share(report, dso="[unknown]") == 0 < report["total"]["samples"]


@pytest.mark.sanitize
def test_children_that_never_exec(corebusy, workloads):
    report = corebusy.report("profile", "--", *workloads.argv("children", count=10, each=0.02))
    assert share(report, dso="workload", symbol="hot") > 80


def test_code_before_and_after_an_exec(corebusy):
    script = 'i=0; while [ $i -lt 50000 ]; do i=$((i+1)); done; exec "$0" 0.1'
    report = corebusy.report("profile", "--", "sh", "-c", script, WORKLOADS / "spin_no_pie")
    assert heaviest(report, comm="spin_no_pie") == ("spin_no_pie", "hot")
    assert share(report, comm="sh") > 0
    assert share(report, comm="sh", dso="spin_no_pie") + share(report, symbol="[unknown]") == 0


@pytest.mark.parametrize("scope", [[], ["-C", WORK_CPU]], ids=["machine", "one-cpu"])
def test_a_process_that_started_before_and_ended_during_the_run(corebusy, spawn, scope):
    spinner = spawn(WORKLOADS / "spin_pie", 60, cpu=WORK_CPU)
    wait_for_mapping(spinner, "libc")
    script = 'sleep 0.1; kill "$0"; sleep 0.1'
    report = corebusy.report("profile", "-a", *scope, "--", "sh", "-c", script, spinner.pid)
    assert heaviest(report, comm="spin_pie") == ("spin_pie", "hot")


def test_a_process_that_was_loaded_on_a_cpu_that_is_not_watched(corebusy):
    script = f'taskset -c 0 "$0" 0.3 & sleep 0.1; taskset -pc {WORK_CPU} $!; wait'
    argv = ["taskset", "-c", 0, "sh", "-c", script, WORKLOADS / "spin_pie"]
    report = corebusy.report("profile", "-C", WORK_CPU, "--", *argv)
    assert heaviest(report, comm="spin_pie") == ("spin_pie", "hot")


@attempts(3)
def test_a_plugin_that_was_swapped_on_a_cpu_that_is_not_watched(corebusy):
    # It is on the watched CPU for a part of each plugin's 0.4 s. Nothing announces the swap, which
    # is therefore noticed only when the mappings are read again.
    visit = f"sleep 0.1; taskset -pc {WORK_CPU} $!; sleep 0.15; taskset -pc 0 $!; sleep 0.15;"
    script = f'"$@" & {visit} {visit} wait'
    argv = ["taskset", "-c", 0, "sh", "-c", script, "sh", WORKLOADS / "plugin_host", 0.4, *PLUGINS]
    report = corebusy.report("profile", "-C", WORK_CPU, "--", *argv)
    least = min(share(report, symbol=name) for name in ("alpha_hot", "beta_hot"))
    assert least > 0
    with noisy():
        assert least > share(report, comm="plugin_host") / 4


@pytest.mark.sanitize
@pytest.mark.parametrize("replacement", [None, "spin_cxx"])
def test_a_running_program_that_is_deleted_or_replaced(corebusy, spawn, tmp_path, replacement):
    program = copy_program("spin_pie", tmp_path / "app")
    spinner = spawn(program, 60)
    wait_for_mapping(spinner, "libc")
    program.unlink()
    if replacement:
        copy_program(replacement, program)
    assert heaviest(corebusy.report("profile", "-p", spinner.pid, "-d", 0.1)) == ("app", "hot")


@pytest.mark.parametrize(
    "remove, first_name",
    [('rm "$0";', "hot"), ("", r"hot|app\+0x\w+")],
    ids=["new-file", "written-over-so-its-names-may-be-gone"],
)
def test_two_builds_at_one_path_are_not_confused(corebusy, tmp_path, remove, first_name):
    script = f'cp "$1" "$0"; "$0" 0.15; {remove} cp "$2" "$0"; "$0" 0.15'
    argv = ["sh", "-c", script, tmp_path / "app", WORKLOADS / "spin_pie", WORKLOADS / "spin_cxx"]
    (report,), result = corebusy.run_json("profile", "--by", "pid,dso,symbol", "--", *argv)
    first, second = (heaviest(report, pid=each["pid"])[1] for each in json_lines(result.stdout))
    assert re.fullmatch(first_name, first) and second == CXX_HOT


@pytest.mark.parametrize("seconds", [0.2, 0.02])
def test_a_container_with_another_program_at_the_same_path(corebusy, tmp_path, seconds):
    program = copy_program("spin_cxx", tmp_path / "bin/app")
    script = f'mount -t tmpfs none "${{0%/*}}"; cp "$1" "$0"; "$0" {seconds}'
    container = ["unshare", "-mpf", "sh", "-ec", script, program, WORKLOADS / "spin_pie"]
    report = corebusy.report("profile", "--", *container)
    assert heaviest(report, comm="app") == ("app", "hot")


def split_off_debug_file(program, debug_file):
    debug_file.parent.mkdir(parents=True, exist_ok=True)
    run("objcopy", "--only-keep-debug", program, debug_file)
    run("strip", program)


@pytest.fixture
def linked(tmp_path):
    """A stripped program with a link to app.debug beside it."""
    program = copy_program("spin_pie", tmp_path / "app")
    split_off_debug_file(program, tmp_path / "app.debug")
    run("objcopy", f"--add-gnu-debuglink={tmp_path}/app.debug", program)
    return program


@pytest.mark.sanitize
def test_debuglink(corebusy, linked):
    assert heaviest(corebusy.report("profile", "--", linked, 0.1)) == ("app", "hot")


@pytest.mark.parametrize("other_build", [None, "spin_cxx"])
def test_without_its_debug_file_code_is_file_plus_offset(corebusy, linked, other_build):
    debug_file = linked.with_suffix(".debug")
    debug_file.unlink()
    if other_build:
        run("objcopy", "--only-keep-debug", WORKLOADS / other_build, debug_file)
    report = corebusy.report("profile", "--", linked, 0.1)
    listing = run("nm", WORKLOADS / "spin_pie").stdout
    start = int(re.search(r"(\w+) t hot$", listing, re.M).group(1), 16)
    assert share(report, symbol=f"app+{start:#x}") > 80
    assert report["sampling"]["unresolved_percent"] > 80


def test_a_function_without_a_name_does_not_get_its_neighbours(corebusy, tmp_path):
    run("objcopy", "--strip-symbol=hot", WORKLOADS / "spin_pie", tmp_path / "app")
    assert heaviest(corebusy.report("profile", "--", tmp_path / "app", 0.1))[1].startswith("app+0x")


def test_build_id_in_the_programs_own_root(corebusy, tmp_path):
    program = copy_program("workload", tmp_path / "app")
    head, tail = re.search(r"Build ID: (\w\w)(\w+)", run("readelf", "-n", program).stdout).groups()
    split_off_debug_file(program, tmp_path / f"usr/lib/debug/.build-id/{head}/{tail}.debug")
    report = corebusy.report("profile", "--", "chroot", tmp_path, "/app", "spin", "seconds=0.1")
    assert heaviest(report) == ("app", "hot")


@pytest.mark.sanitize
def test_mini_debug_info(corebusy, tmp_path):
    program, mini = copy_program("spin_pie", tmp_path / "app"), tmp_path / "mini"
    split_off_debug_file(program, mini)
    mini.write_bytes(lzma.compress(mini.read_bytes()))
    run("objcopy", "--add-section", f".gnu_debugdata={mini}", program)
    mini.unlink()
    assert heaviest(corebusy.report("profile", "--", program, 0.1)) == ("app", "hot")


@pytest.mark.sanitize
def test_jit_code_that_is_named_late(corebusy, workloads):
    jit = workloads.start("jit", seconds=60, delay=0.6)
    profiler = corebusy.start("profile", "-p", jit.pid, "-I", 0.1, "--summary", "--format", "json")
    wait_until(lambda: "jitted loop" in profiler.stdout)
    summary = profiler.stop().reports[-1]
    assert share(summary, symbol="jitted loop") == share(summary, dso=f"perf-{jit.pid}.map") > 80


@pytest.mark.parametrize("delay", [0, 0.15])
def test_jit_code_in_a_container_that_is_gone(corebusy, tmp_path, delay):
    # In this root, the map is /tmp/perf-1.map.
    copy_program("workload", tmp_path / "app")
    (tmp_path / "tmp").mkdir()
    jit = ["/app", "jit", "seconds=0.2", f"delay={delay}"]
    report = corebusy.report("profile", "--", "unshare", "-mpf", "chroot", tmp_path, *jit)
    assert share(report, symbol="jitted loop") > 80, values(report, "symbol")


def test_jit_code_with_a_private_tmp(corebusy):
    # The program is opened first, as the build may lie below /tmp.
    script = 'exec 3<"$0"; mount -t tmpfs none /tmp; exec /proc/self/fd/3 jit seconds=0.2 delay=0.1'
    container = ["unshare", "-mpf", "--mount-proc", "sh", "-ec", script, WORKLOADS / "workload"]
    assert heaviest(corebusy.report("profile", "--", *container))[1] == "jitted loop"
