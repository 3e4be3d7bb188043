"""Stacks of a program whose calls are known, however it was built and wherever it is sampled."""

import pytest
from harness.output import row
from harness.process import first_thread_stopped, run, wait_until, while_parent_is_stopped
from harness.stacks import (
    SHAPES,
    SOURCES,
    build_calls,
    check_shape,
    percent_matching,
    user_stacks,
)

NO_TABLES = "-fno-asynchronous-unwind-tables"
# The deep stacks must fit the ring also while a sanitized build starts.
RATES = {"interruptions": 4000, "deep": 200, "too_deep": 50}


@pytest.fixture(scope="module")
def calls(tmp_path_factory):
    folder = tmp_path_factory.mktemp("calls")
    run("gcc", "-O2", "-shared", "-fPIC", SOURCES / "library.c", "-o", folder / "library.so")
    return build_calls(folder / "calls")


@pytest.fixture
def profile(corebusy):
    def stacks_of(*args, comm="calls"):
        result = corebusy.run("profile", "-g", "--no-lines", "--format", "folded", "-o", "-", *args)
        return user_stacks(result.stdout, comm)

    return stacks_of


@pytest.mark.sanitize
@pytest.mark.parametrize("shape", SHAPES)
def test_shapes(profile, calls, shape):
    stacks = profile("-F", RATES.get(shape, 999), "--", calls, shape, 0.2, calls.with_name("library.so"))
    check_shape(stacks, shape)


@pytest.mark.parametrize(
    ("shape", "flags"),
    [
        ("caller", "-fno-omit-frame-pointer"),
        ("signals", "-static"),
        ("prologues", f"{NO_TABLES} -g"),
        ("prologues", f"{NO_TABLES} -g -gz"),
        ("prologues", f"{NO_TABLES} -g -gz=zlib-gnu"),
        ("caller", f"{NO_TABLES} -O0"),
    ],
)
def test_builds(profile, tmp_path, shape, flags):
    program = build_calls(tmp_path / "calls", *flags.split())
    check_shape(profile("--", program, shape, 0.2), shape)


@pytest.mark.parametrize("linker", ["bfd", "lld", "mold"])
def test_call_stubs(profile, tmp_path, linker):
    source = SOURCES.with_name("runtimes") / "stubs.c"
    run("gcc", "-O1", "-fno-builtin", f"-fuse-ld={linker}", source, "-o", tmp_path / "calls")
    stacks = profile("-F", 4000, "--", tmp_path / "calls")
    in_stub = {stack: time for stack, time in stacks.items() if stack.endswith("labs@plt")}
    assert in_stub and percent_matching(in_stub, "_start;.*;main;labs@plt") == 100


def test_rules_in_a_debug_file(profile, tmp_path):
    program = build_calls(tmp_path / "calls", NO_TABLES, "-g")
    run("objcopy", "--only-keep-debug", program, tmp_path / "calls.debug")
    run("objcopy", "--strip-all", "--add-gnu-debuglink=calls.debug", program, cwd=tmp_path)
    check_shape(profile("--", program, "prologues", 0.2), "prologues")


def test_code_without_rules_or_frame_pointers_is_marked(profile, tmp_path):
    stacks = profile("--", build_calls(tmp_path / "calls", NO_TABLES), "caller", 0.2)
    assert {stack for stack in stacks if stack.endswith("leaf")} == {"[truncated];leaf"}


def test_a_container_whose_mount_is_gone_before_the_report(profile, calls):
    script = 'mount -t tmpfs none /mnt; cp "$0" /mnt; /mnt/calls system_calls 0.2'
    container = ["unshare", "-mpf", "--mount-proc", "sh", "-ec", script, calls]
    check_shape(profile("--", *container), "system_calls")


def test_a_process_that_was_running_on_a_chosen_cpu(profile, spawn, calls):
    process = spawn(calls, "thread", 60, cpu=0)
    wait_until(lambda: "Threads:\t2" in open(f"/proc/{process.pid}/status").read())
    check_shape(profile("-C", 0, "-p", process.pid, "-d", 0.3), "thread")


def test_stacks_that_do_not_fit_the_ring_keep_their_time_and_are_counted(corebusy, calls, tmp_path):
    recording = tmp_path / "calls.data"
    corebusy.run("record", "-g", "--no-lines", "-o", recording, "--", *while_parent_is_stopped([calls, "deep", 0.3]))
    stacks = user_stacks(corebusy.run("report", recording, "--format", "folded").stdout, "calls")
    lost = percent_matching(stacks, r"\[lost stack\];[^;]+")
    assert lost > 50 and lost + percent_matching(stacks, SHAPES["deep"]) > 90
    report = corebusy.report("report", recording)
    assert report["lost"]["samples"] > report["total"]["samples"] / 2


def test_stacks_are_set_aside_while_the_thread_that_unwinds_is_held_up(corebusy, calls):
    """As when it reads a large file. These stacks would fill the ring twice."""
    profiler = corebusy.start("profile", "-g", "--no-lines", "-F", 50, "-C", 0, "-I1h", "--format=json")
    with first_thread_stopped(profiler.pid):
        run(calls, "deep", 1.5, cpu=0)
    report = profiler.stop().expect().report
    assert row(report, comm="calls", symbol="leaf")["samples"] > 50 and report["lost"]["samples"] == 0


FALSE_RULES = {
    "returns to itself": ".cfi_same_value 16",
    "returns to a register": ".cfi_register 16, 16",
    "goes down the stack": ".cfi_def_cfa 7, -64",
    "leaves the stack": ".cfi_def_cfa 7, 0x7fffff00",
    "jumps for ever": ".cfi_escape 0x0f, 3, 0x2f, 0xfd, 0xff",
    "remembers without end": r".rept 100000\n.cfi_escape 0x0a\n.endr",
    "names a huge register": r".cfi_escape 7, 0xff, 0xff, 0xff, 0x1f, 10, 10, 10, 10\n.cfi_def_cfa 99, 8",
    "has an unknown instruction": ".cfi_escape 0x3f",
}


@pytest.mark.sanitize
@pytest.mark.parametrize("name", FALSE_RULES)
def test_false_rules_cut_the_stack(profile, tmp_path, name):
    program = tmp_path / "liar"
    run("gcc", "-O2", f'-DRULES="{FALSE_RULES[name]}"', SOURCES / "false_rules.c", "-o", program)
    stacks = profile("--", program, comm="liar")
    assert {stack for stack in stacks if "liar" in stack} == {"[truncated];liar"}
