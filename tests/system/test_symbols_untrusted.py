"""Files that other users control cannot hang or crash corebusy, or make it show another file."""

import os
import random
import re
import signal
import struct
from pathlib import Path

import pytest
from harness.paths import WORKLOADS
from harness.process import run, wait_until
from harness.profiles import copy_program, heaviest

NOBODY = 65534
PATIENCE_S = 20


def sparse(path, size):
    path.touch()
    os.truncate(path, size)


def foreign_copy(path, secret):
    path.write_bytes(secret.read_bytes())
    os.chown(path, NOBODY, NOBODY)


# Each makes something at `path`. `secret` is a file whose names must not be shown.
TRAPS = {
    "fifo": lambda path, secret: os.mkfifo(path),
    "symlink": lambda path, secret: path.symlink_to(secret),
    "hard-link": lambda path, secret: os.link(secret, path),
    "other-owner": foreign_copy,
    "endless": lambda path, secret: path.symlink_to("/dev/zero"),
    "loop": lambda path, secret: path.symlink_to(path),
    "large": lambda path, secret: sparse(path, 64 << 20),
    "huge": lambda path, secret: sparse(path, 1 << 40),
    "noise": lambda path, secret: path.write_bytes(random.Random(1).randbytes(1 << 20)),
}


@pytest.fixture
def jit(corebusy, workloads):
    """Generated code that has no map yet: (the map's path, the code's address, its namer)."""
    process = workloads.start("jit", seconds=600, delay=600)
    maps = Path(f"/proc/{process.pid}/maps")
    address = wait_until(lambda: re.search(r"^(\w+)-\w+ rwxp", maps.read_text(), re.M))[1]
    path = Path(f"/tmp/perf-{process.pid}.map")
    path.unlink(missing_ok=True)

    def name():
        report = corebusy.report("profile", "-p", process.pid, "-d", 0.1, timeout=PATIENCE_S)
        return heaviest(report, dso=path.name)[1]

    return path, address, name


@pytest.mark.parametrize("trap", TRAPS)
def test_perf_map_traps(jit, cleanup, trap):
    path, address, name = jit
    secret = path.with_suffix(".secret")  # a hard link needs the same file system
    cleanup.callback(secret.unlink)
    secret.write_text(f"{address} 100 secret\n")
    TRAPS[trap](path, secret)
    assert name().startswith(f"{path.name}+0x")


@pytest.mark.sanitize
def test_good_lines_count_among_bad_ones(jit):
    path, address, name = jit
    bad = ["", "zz 10 x", "f" * 40 + " 1 x", "ffffffffffffffff ffffffffffffffff x", "\0" * 200000]
    path.write_text("\n".join([*bad, f"{address} 100 good name", f"{address} 10"]))
    assert name() == "good name"


@pytest.mark.parametrize("trap", TRAPS)
def test_debug_file_traps(corebusy, tmp_path, trap):
    program, debug_file = tmp_path / "app", tmp_path / "app.debug"
    secret = copy_program("spin_cxx", tmp_path / "secret")
    copy_program("spin_pie", debug_file)
    run("objcopy", "-S", f"--add-gnu-debuglink={debug_file}", debug_file, program)
    debug_file.unlink()
    TRAPS[trap](debug_file, secret)
    report = corebusy.report("profile", "--", program, 0.05, timeout=PATIENCE_S)
    assert heaviest(report, dso="app")[1].startswith("app+0x")


@pytest.mark.parametrize("trap", ["fifo", "symlink", "other-owner", "endless"])
def test_a_program_swapped_before_it_is_read(corebusy, tmp_path, trap):
    program = copy_program("spin_pie", tmp_path / "app")
    profiler = corebusy.start("profile", "--format", "json")
    profiler.send_signal(signal.SIGSTOP)
    run(program, 0.05)
    program.rename(tmp_path / "moved")
    TRAPS[trap](program, WORKLOADS / "spin_cxx")
    profiler.send_signal(signal.SIGCONT)
    assert heaviest(profiler.stop().report, dso="app")[1].startswith("app+0x")


def damage_sections(image, kind):
    """The kernel runs a program without looking at its sections."""
    table, count = struct.unpack_from("<Q12xH", image, 0x28)
    headers = range(table, table + 64 * count, 64)
    if kind == "table-beyond-the-end":
        struct.pack_into("<Q", image, 0x28, 2**64 - 64)
    elif kind == "too-many":
        struct.pack_into("<H", image, 0x3C, 0)  # then the first header's size is the count
        struct.pack_into("<Q", image, table + 32, 2**33)
    elif kind == "huge-sizes":
        for header in headers[1:]:
            struct.pack_into("<Q", image, header + 32, 24 << 34)
    else:
        image[table:] = random.Random(2).randbytes(len(image) - table)


@pytest.mark.sanitize
@pytest.mark.parametrize("kind", ["table-beyond-the-end", "too-many", "huge-sizes", "noise"])
def test_malformed_programs(corebusy, tmp_path, kind):
    program = copy_program("spin_pie", tmp_path / "app")
    image = bytearray(program.read_bytes())
    damage_sections(image, kind)
    program.write_bytes(image)
    sparse(program, 1 << 40)
    report = corebusy.report("profile", "--", program, 0.05, timeout=PATIENCE_S)
    assert re.fullmatch(r"hot|app\+0x\w+", heaviest(report, dso="app")[1])
