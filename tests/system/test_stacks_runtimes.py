"""Stacks of Debian's programs, and of default builds, reach their thread's first frame."""

import os
import re
import shutil
import tempfile
from pathlib import Path

import pytest
from harness.paths import REPO
from harness.process import run, wait_until
from harness.profiles import repeated
from harness.stacks import SOURCES, cut_stacks, percent_matching, percent_whole, user_stacks

RUNTIMES = REPO / "tests/workloads/runtimes"
PYTHON = "/usr/bin/python3"
AS_NOBODY = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]
FOLDED = ["profile", "-g", "--no-lines", "-F", 2000, "--format", "folded", "-o"]


@pytest.fixture
def profile(corebusy, tmp_path):
    def stacks_of(*args, comm=None):
        corebusy.run(*FOLDED, tmp_path / "out.folded", *args, cwd=tmp_path)
        return user_stacks((tmp_path / "out.folded").read_text(), comm)

    return stacks_of


def check_whole(stacks, through, least=99):
    """`through` is a function that most stacks must hold, so that a false root cannot pass."""
    print(f"{percent_whole(stacks):.2f}% whole")
    assert percent_whole(stacks) >= least, cut_stacks(stacks)
    assert percent_matching(stacks, f"(.*;)?({through})(;.*)?") > 80, stacks


def test_python(profile):
    check_whole(profile("--", PYTHON, SOURCES / "work.py", 0.5), "Py_BytesMain")


def test_processes_that_live_20_ms(profile):
    stacks = profile("--", *repeated(25, PYTHON, "-S", SOURCES / "work.py", 0.005), comm="python3")
    check_whole(stacks, "Py_BytesMain", least=90)


def test_redis(profile, spawn, tmp_path):
    # The package of tools has the server too, and unlike the server's it starts no service.
    (tmp_path / "redis-server").symlink_to("/usr/bin/redis-check-rdb")
    server = spawn("./redis-server", "--port", 0, "--unixsocket", "socket", "--save", "", cwd=tmp_path)
    wait_until((tmp_path / "socket").exists)
    spawn("redis-benchmark", "-s", "socket", "-l", "-n", 5000, "-P", 8, "-q", cwd=tmp_path)
    check_whole(profile("-p", server.pid, "-d", 0.7), "aeMain")


def test_postgresql(profile, cleanup):
    tools = next(Path("/usr/lib/postgresql").glob("*/bin/initdb")).parent
    data = cleanup.enter_context(tempfile.TemporaryDirectory())
    shutil.chown(data, 65534)
    run(*AS_NOBODY, tools / "initdb", "--no-sync", "--no-locale", data, cwd="/")
    query = "select count(distinct md5(n::text)) from generate_series(1, 400000) n"
    # In single-user mode it opens no socket.
    script = 'cd /; echo "$0" | "$@" >/dev/null'
    server = [*AS_NOBODY, tools / "postgres", "--single", "-D", data, "postgres"]
    check_whole(profile("--", "sh", "-c", script, query, *server, comm="postgres"), "PostgresMain")


def test_cxx(profile):
    compiler = ["g++", "-std=c++20", "-fsyntax-only", "-include", "regex", "-xc++", "/dev/null"]
    check_whole(profile("--", *compiler, comm="cc1plus"), "toplev::main")


def test_rust(profile, tmp_path):
    run("/usr/bin/rustc", "-O", RUNTIMES / "spin.rs", "-o", tmp_path / "app")
    check_whole(profile("--", tmp_path / "app"), "spin::main;[^;]*::stir")


def test_go(profile, tmp_path):
    env = {"GOCACHE": str(tmp_path / "cache"), "GOROOT": "/usr/lib/go", "GOFLAGS": ""}
    for source in (RUNTIMES / "spin.go", SOURCES / "garbage.go"):
        run("/usr/lib/go/bin/go", "build", "-o", tmp_path / source.stem, source, env=env)
    check_whole(profile("--", tmp_path / "spin"), r"runtime\.main;main\.main;main\.\(\*pot\)\.stir")
    check_whole(profile("--", tmp_path / "garbage"), r"runtime\.goexit(\.abi0)?")


def test_node(profile):
    stacks = profile("--", "/usr/bin/node", RUNTIMES / "spin.js", comm="node")
    check_whole(stacks, "node::Start", least=95)
    assert percent_matching(stacks, r"_start;.*;v8::Function::Call;.*;perf-\d+\.map[^;]*") > 30


def test_java(profile, tmp_path):
    tools = next(Path("/usr/lib/jvm").glob("java-17-openjdk-*/bin/javac")).parent
    run(tools / "javac", "-d", tmp_path, RUNTIMES / "Spin.java")
    stacks = profile("--", tools / "java", "-XX:+PreserveFramePointer", "Spin", 0.3, comm="java")
    check_whole(stacks, "JavaMain", least=95)
    assert percent_matching(stacks, r".*;JavaMain;.*;perf-\d+\.map[^;]*") > 30


def test_python_with_perf_trampolines(profile, cleanup):
    python = os.environ.get("COREBUSY_PYTHON_3_12") or shutil.which("python3.12")
    if not python or run(python, "-X", "perf", "-c", "", status=None).status != 0:
        pytest.skip("-X perf needs Python 3.12; name one in COREBUSY_PYTHON_3_12")
    script = 'mount -t tmpfs none /tmp; exec "$@"'
    work = [python, "-X", "perf", "-c", (SOURCES / "work.py").read_text(), 0.5]
    check_whole(profile("--", "unshare", "-m", "sh", "-ec", script, "sh", *work), "py::turn:[^;]*", least=97)


def test_the_same_samples_have_the_stacks_that_perf_finds(profile, tmp_path):
    """Both sample at each of the program's system calls of one kind, and so at the same places."""
    script = "import os\ndef f(n): return sum(map(f, [n - 1])) if n else os.getppid()\nfor n in range(12): f(n)"
    event = "syscalls:sys_enter_getppid"
    record = ["perf", "record", "-BN", "--no-bpf-event", "-e", event, "--call-graph", "dwarf,65528", "-m", "4M"]
    run(*record, "--", PYTHON, "-c", script, cwd=tmp_path)
    samples = run("perf", "script", "--no-inline", "-F", "ip,sym", cwd=tmp_path).stdout.strip().split("\n\n")
    frames = [[line.split(None, 1) for line in sample.splitlines() if line] for sample in samples]
    by_perf = {";".join(name for ip, name in reversed(stack) if len(ip) < 16) for stack in frames}

    def named_by_python(stack):
        """The tools choose different aliases in the C library."""
        return [name if re.match("_?Py|_start$", name) else "" for name in stack.split(";")]

    ours = profile("--sample-on", event, "--", PYTHON, "-c", script)
    assert len(by_perf) == 12
    assert sorted(map(named_by_python, ours)) == sorted(map(named_by_python, by_perf))
