"""A damaged, foreign or newer recording gets one clear error, in bounded time and memory."""

import contextlib
import os
import random
import struct

import pytest
from harness.tool import Tool

HEADER_BYTES = 16


def checked(number):
    return struct.pack("<II", number, number ^ 0xFFFFFFFF)


@pytest.fixture(scope="module")
def intact(tmp_path_factory):
    """The bytes of a recording of three intervals."""
    path = tmp_path_factory.mktemp("recording") / "run"
    with contextlib.ExitStack() as cleanup:
        Tool(cleanup).run("record", "-I", "50ms", "-n", 3, "-o", path)
    return path.read_bytes()


def frame_ends(data):
    ends = [HEADER_BYTES]
    while ends[-1] < len(data):
        ends.append(ends[-1] + 8 + struct.unpack_from("<I", data, ends[-1])[0])
    return ends[1:]


@pytest.fixture
def report(corebusy, tmp_path):
    def run(data, *options, **settings):
        (tmp_path / "run").write_bytes(data)
        view = ["--view", "stat", "--format", "json"]
        return corebusy.run("report", "run", *view, *options, cwd=tmp_path, timeout=20, **settings)

    return run


def assert_one_message(result, *words):
    assert result.status == 1 and result.stdout == "" and result.stderr.count("\n") == 1, result
    assert all(word in result.stderr for word in words), result.stderr


@pytest.mark.sanitize
@pytest.mark.parametrize(
    "data, words",
    [
        (b"", "not a corebusy recording"),
        (b'{"schema": 1}\n', "not a corebusy recording"),
        (b"PERFILE2" + bytes(200), "perf report"),
        (b"COREBUSY" + checked(3) + bytes(200), "upgrade"),
        (b"COREBUSY" + bytes(200), "damaged"),
    ],
    ids=["empty", "json", "perf", "newer", "zeroed"],
)
def test_foreign_and_newer_files(report, data, words):
    assert_one_message(report(data, status=None), "run", words)


@pytest.mark.parametrize("path", ["missing", "/", "/dev/zero"])
def test_paths_that_are_no_recording(corebusy, tmp_path, path):
    assert_one_message(corebusy.run("report", path, cwd=tmp_path, status=None), path)


@pytest.mark.sanitize
def test_a_changed_byte_never_gives_other_figures(report, intact):
    expected = report(intact).stdout
    generator = random.Random(3)
    for position in [*range(0, 32, 3), *generator.sample(range(len(intact)), 30)]:
        data = bytearray(intact)
        data[position] ^= 0xFF
        result = report(data, status=None)
        if result.stdout != expected:  # compressed data has a few bits that mean nothing
            assert_one_message(result, "run")


@pytest.mark.sanitize
def test_a_file_cut_anywhere_keeps_its_finished_intervals(report, intact):
    whole = report(intact, "-I", "50ms").reports
    _, *interval_ends, _ = frame_ends(intact)
    assert len(interval_ends) == len(whole)
    assert_one_message(report(intact[: interval_ends[0] - 1], status=None), "no finished interval")
    for finished, end in enumerate(interval_ends, 1):
        for extra in (0, 3, 12):
            result = report(intact[: end + extra], "-I", "50ms")
            assert result.reports == whole[:finished] and "cut short" in result.stderr


def test_the_advice_for_a_damaged_file_saves_its_start(report, intact):
    end = frame_ends(intact)[2]
    result = report(intact[:end] + bytes(len(intact) - end), status=None)
    assert_one_message(result, f"head -c {end} run")
    assert len(report(intact[:end], "-I", "50ms").reports) == 2


def test_huge_claims_cost_no_memory(corebusy, report, intact, tmp_path):
    start = intact[: frame_ends(intact)[0]]
    limited = dict(prefix=["prlimit", f"--data={64 << 20}"], status=None)
    terabyte_frame = b"\x28\xb5\x2f\xfd\xe4" + struct.pack("<Q", 1 << 40) + bytes(19)
    for frame in (checked(0xFFFFFFF0), checked(32) + terabyte_frame):
        assert_one_message(report(start + frame, **limited), "damaged")
    os.truncate(tmp_path / "run", len(start))
    os.truncate(tmp_path / "run", 1 << 40)
    assert_one_message(corebusy.run("report", tmp_path / "run", **limited), "damaged")
