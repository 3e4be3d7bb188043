"""Programs from real compilers, linkers and runtimes get the names that their authors gave them."""

import re
from pathlib import Path

import pytest
from harness.noise import attempts, noisy
from harness.paths import REPO, WORKLOADS
from harness.process import run, wait_until
from harness.profiles import heaviest, share, values

SOURCES = REPO / "tests/workloads/runtimes"
# Debian's, whatever else is on the PATH.
RUSTC, GO, NODE = "/usr/bin/rustc", "/usr/lib/go/bin/go", "/usr/bin/node"
AS_NOBODY = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]


def jdk_tool(name):
    return next(Path("/usr/lib/jvm").glob(f"java-17-openjdk-*/bin/{name}"))


@pytest.fixture
def remove_map(cleanup):
    return lambda pid: cleanup.callback(Path(f"/tmp/perf-{pid}.map").unlink, missing_ok=True)


def generated_rows(report):
    return [row for row in report["rows"] if re.fullmatch(r"perf-\d+\.map", row["dso"])]


@pytest.mark.parametrize("flags", [[], ["-Csymbol-mangling-version=v0"]], ids=["legacy", "v0"])
def test_rust(corebusy, tmp_path, flags):
    run(RUSTC, "-O", *flags, SOURCES / "spin.rs", "-o", tmp_path / "app")
    report = corebusy.report("profile", "--", tmp_path / "app")
    assert heaviest(report) == ("app", "<spin::Pot<u32> as spin::Stir>::stir")


@pytest.mark.parametrize("flags", ["", "-s -w"], ids=["whole", "stripped"])
def test_go(corebusy, tmp_path, flags):
    env = {"GOCACHE": str(tmp_path / "cache"), "GOROOT": "/usr/lib/go", "GOFLAGS": ""}
    run(GO, "build", f"-ldflags={flags}", "-o", tmp_path / "app", SOURCES / "spin.go", env=env)
    report = corebusy.report("profile", "--", tmp_path / "app")
    assert heaviest(report) == ("app", "main.(*pot).stir")
    # As in a container: on a mount that is gone before the report.
    script = 'mount -t tmpfs none /mnt; cp "$0" /mnt; /mnt/app'
    report = corebusy.report("profile", "--", "unshare", "-m", "sh", "-ec", script, tmp_path / "app")
    assert heaviest(report) == ("app", "main.(*pot).stir")


@pytest.mark.parametrize("flags", [["-static"], []], ids=["static", "shared"])
def test_musl(corebusy, tmp_path, flags):
    run("musl-gcc", "-fno-builtin", *flags, SOURCES / "copy.c", "-o", tmp_path / "app")
    assert heaviest(corebusy.report("profile", "--", tmp_path / "app"))[1] == "memcpy"


@pytest.mark.parametrize(
    "flags",
    ["-fuse-ld=bfd", "-fuse-ld=gold", "-fuse-ld=lld", "-fuse-ld=mold", "-fuse-ld=mold -s -znow"],
)
def test_call_stubs_of_each_linker(corebusy, tmp_path, flags):
    run("gcc", "-O1", "-fno-builtin", *flags.split(), SOURCES / "stubs.c", "-o", tmp_path / "app")
    report = corebusy.report("profile", "-F", 4000, "--", tmp_path / "app")
    assert share(report, dso="app", symbol="labs@plt") > 0


@pytest.mark.sanitize
def test_cxx_overloads_get_rows_with_their_parameters(corebusy):
    report = corebusy.report("profile", "--", WORKLOADS / "overloads")
    names = {"send(int)", "send(char const*)", "dispatch"}
    assert {f"Api::ResponseDispatcher::{name}" for name in names} <= values(report, "symbol")


@pytest.mark.sanitize
def test_text_that_was_moved_to_anonymous_memory(corebusy, spawn):
    program = WORKLOADS / "moved_text"
    assert heaviest(corebusy.report("profile", "--", program, 0.2)) == ("moved_text", "hot")
    earlier = spawn(program, 60)
    wait_until(lambda: earlier.stdout)
    assert heaviest(corebusy.report("profile", "-p", earlier.pid, "-d", 0.2)) == ("moved_text", "hot")


@pytest.mark.sanitize
@pytest.mark.parametrize("kind", ["fork", "memfd", "file"])
def test_generated_code(corebusy, spawn, remove_map, tmp_path, kind):
    argv = [WORKLOADS / "generated", kind]
    (report,), result = corebusy.run_json("profile", "--", *argv, 0.2, cwd=tmp_path)
    remove_map(int(result.stdout))
    assert heaviest(report)[1] == "generated"
    earlier = spawn(*argv, 60, cwd=tmp_path)
    remove_map(int(wait_until(lambda: earlier.stdout)))
    assert heaviest(corebusy.report("profile", "-p", earlier.pid, "-d", 0.2))[1] == "generated"


def test_a_map_written_at_exit_names_every_address(corebusy, remove_map):
    argv = [WORKLOADS / "generated", "wide", 3]
    (report,), result = corebusy.run_json("profile", "-F", 10000, "--", *argv)
    remove_map(int(result.stdout))
    assert [row["symbol"] for row in generated_rows(report)] == ["generated"]


def test_a_map_that_was_handed_to_root(corebusy, spawn, remove_map):
    with open(WORKLOADS / "generated", "rb") as program:  # whose folder may be closed to others
        argv = [*AS_NOBODY, f"/proc/self/fd/{program.fileno()}", "memfd", 60]
        process = spawn(*argv, pass_fds=[program.fileno()])
    remove_map(int(wait_until(lambda: process.stdout)))
    run("chown", "root", f"/tmp/perf-{process.pid}.map")
    assert heaviest(corebusy.report("profile", "-p", process.pid, "-d", 0.2))[1] == "generated"


def test_node(corebusy, remove_map, tmp_path):
    argv = [NODE, "--perf-basic-prof", SOURCES / "spin.js"]
    report = corebusy.report("profile", "--", *argv, cwd=tmp_path)
    hottest = generated_rows(report)[0]
    remove_map(re.search(r"\d+", hottest["dso"])[0])
    assert "spin.js" in hottest["symbol"]


def test_unnamed_code_is_one_row_and_the_report_names_the_switch(corebusy, tmp_path):
    (report,), result = corebusy.run_json("profile", "--", NODE, SOURCES / "spin.js", cwd=tmp_path)
    assert len(generated_rows(report)) == 1
    assert "--perf-basic-prof" in str(report["unavailable"]) + result.stderr


def test_unnamed_code_is_not_called_stripped(corebusy, tmp_path):
    result = corebusy.run("profile", "--top", 1, "--", NODE, SOURCES / "spin.js", cwd=tmp_path)
    assert ".map+0x..." in result.stderr and "stripped" not in result.stderr


@pytest.fixture(scope="module")
def java(tmp_path_factory):
    classes = tmp_path_factory.mktemp("classes")
    run(jdk_tool("javac"), "-d", classes, SOURCES / "Spin.java")
    no_inlining = ["-XX:CompileCommand=quiet", "-XX:CompileCommand=dontinline,Spin::stir"]
    return [jdk_tool("java"), *no_inlining, "-cp", classes]


def test_java_with_a_map_at_exit_in_a_container(corebusy, java):
    # The classes are entered first, as they may lie below /tmp.
    script = 'cd "$0"; mount -t tmpfs none /tmp; cp Spin.class /tmp; exec "$@" -cp /tmp Spin 0.3'
    switches = ["-XX:+UnlockDiagnosticVMOptions", "-XX:+DumpPerfMapAtExit"]
    container = ["unshare", "-mpf", "--mount-proc", "sh", "-ec", script, java[-1], *java, *switches]
    assert "Spin.stir" in generated_rows(corebusy.report("profile", "--", *container))[0]["symbol"]


def test_java_with_a_map_written_after_the_recording(corebusy, spawn, java, remove_map, tmp_path):
    jvm = spawn(*java, "Spin", 60)
    remove_map(jvm.pid)
    wait_until(lambda: jvm.stdout)
    recording = tmp_path / "java.data"
    corebusy.run("record", "-p", jvm.pid, "-d", 0.3, "-o", recording)
    unnamed = corebusy.run("report", recording)
    assert "Compiler.perfmap" in unnamed.stdout + unnamed.stderr
    run(jdk_tool("jcmd"), jvm.pid, "Compiler.perfmap")
    assert "Spin.stir" in generated_rows(corebusy.report("report", recording))[0]["symbol"]


@attempts(2)
def test_as_much_of_a_compiler_is_named_as_by_perf(corebusy, tmp_path):
    compiler = ["g++", "-O2", "-std=c++20", "-fsyntax-only", "-include", "regex", "-xc++", "/dev/null"]
    record = ["perf", "record", "-BN", "--no-bpf-event", "-F", 4000, "-e", "cpu-clock:u"]
    run(*record, "--", *compiler, cwd=tmp_path)
    by_perf = run("perf", "script", "-F", "ip,sym", cwd=tmp_path).stdout.splitlines()
    report = corebusy.report("profile", "-F", 4000, "--", *compiler)
    in_user = [row for row in report["rows"] if not row["dso"].startswith("[kernel")]
    named = sum(row["samples"] for row in in_user if "+0x" not in row["symbol"])
    assert not [row["symbol"] for row in in_user if row["symbol"].startswith("_Z")]
    with noisy():
        perf_share = sum("[unknown]" not in line for line in by_perf) / len(by_perf)
        assert named / sum(row["samples"] for row in in_user) > perf_share - 0.05 > 0.2
