"""`report` on many deep stacks: small sums, and a clear end when memory runs out."""

import pytest
from harness.paths import BUILD
from harness.process import run

STACKS = 50_000


@pytest.fixture(scope="module")
def deep_stacks(tmp_path_factory):
    path = tmp_path_factory.mktemp("deep") / "run"
    run(BUILD / "make_recording", path, STACKS // 25, 100, 1000, 25)
    return path


def with_memory(megabytes):
    return ["prlimit", f"--data={megabytes << 20}"]


def test_a_stack_takes_a_few_hundred_bytes(corebusy, deep_stacks, tmp_path):
    # The text alone is 60 MB.
    corebusy.run("report", deep_stacks, "-o", tmp_path / "all.folded", prefix=with_memory(56))
    with open(tmp_path / "all.folded") as lines:
        assert sum(line.count(";") == 100 and line.endswith(" 1000\n") for line in lines) == STACKS


def test_running_out_of_memory_is_said_with_a_remedy(corebusy, deep_stacks):
    result = corebusy.run("report", deep_stacks, "-g", prefix=with_memory(12), status=1)
    assert "out of memory" in result.stderr and "-I" in result.stderr and result.stdout == ""
