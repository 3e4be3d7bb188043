"""profile -g beside perf's DWARF call graphs, on programs without frame pointers."""

import re
from collections.abc import Iterator
from pathlib import Path

from .cost import measure, medians
from .profile import PERF, PERF_FASTEST, record_and_report, take_size, time_per_sample
from .programs import Argv, Figures, corebusy, output_of, running, workload
from .table import Row

PYTHON_WORK = Path(__file__).resolve().parents[2] / "tests/workloads/stacks/work.py"
PEER = "`perf record --call-graph dwarf`"


def _perf_record(rate: int, flags: str) -> Argv:
    return f"{PERF} record -F {rate} --call-graph dwarf -o perf.data {flags} --".split()


def _perf(target: str, timer: Argv) -> Figures:
    return record_and_report(_perf_record(999, target) + timer, "--no-inline")


def _record(target: str, timer: Argv) -> Figures:
    measure(corebusy(f"record -g --no-lines {target} -o corebusy.data --") + timer)
    folded = output_of(corebusy("report corebusy.data --format folded"))
    times = [(line, int(line.rpartition(" ")[2])) for line in folded.splitlines()]
    cut = sum(time for line, time in times if re.search(r";\[(truncated|lost stack)\];", line))
    total = sum(time for _, time in times)
    return {
        "file_bytes": take_size("corebusy.data"),
        "whole": 1 - cut / total,
        "profiled_s": total / 1e6,
    }


def _compare(name: str, load: Argv, seconds: int, rounds: int, targets: bool) -> Iterator[Row]:
    """Runs the load beside the tools, so that its memory never counts as theirs."""
    timer = workload(f"sleep seconds={seconds}")
    with running(load) as pid:
        target = f"-p {pid}"
        profile = corebusy(f"profile -g --no-lines {target} --") + timer
        _perf(target, workload("sleep seconds=0.1"))
        ours, perf, recorded = medians(
            rounds,
            lambda: measure(profile, watch_maps=True, wraps_workload=True),
            lambda: _perf(target, timer),
            lambda: _record(target, timer),
        )
    ours |= recorded
    if ours["profiled_s"] < seconds / 4:
        raise RuntimeError(f"the profile of {name} holds only {ours['profiled_s']} s")
    title = f"`profile -g --no-lines`, {seconds} s of {name}"
    for what, key, unit, limit in (
        ("CPU time", "cpu_s", "ms", 0.33),
        ("peak RSS and maps", "memory_bytes", "MB", 0.25),
        ("recording size", "file_bytes", "kB", 0.01),
        ("end of work to answer", "after_work_s", "ms", 0.25),
    ):
        peer = f"{PEER} and `report --no-inline`"
        yield Row(f"{title}, {what}", unit, ours[key], peer, perf[key], limit if targets else None)
    yield Row(f"{title}, time in whole stacks", "%", ours["whole"])


def python(rounds: int) -> Iterator[Row]:
    return _compare("Python", ["/usr/bin/python3", str(PYTHON_WORK), "1e6"], 10, rounds, True)


def _compiling(compiler: str) -> Argv:
    return ["sh", "-c", f"while {compiler} -O2 -S -o /dev/null unit.cpp; do :; done"]


def _write_unit() -> None:
    Path("unit.cpp").write_text('#include <regex>\nstd::regex pattern("a+");\n')


def compile_job(rounds: int) -> Iterator[Row]:
    _write_unit()
    return _compare("g++", _compiling("g++"), 3, rounds, targets=False)


def large_binary(rounds: int) -> Iterator[Row]:
    _write_unit()
    return _compare("clang (110 MB library)", _compiling("clang++"), 3, rounds, targets=False)


def redis(rounds: int) -> Iterator[Row]:
    Path("redis-server").symlink_to("/usr/bin/redis-check-rdb")
    server = "./redis-server --port 0 --unixsocket socket --save ''"
    client = "redis-benchmark -s socket -l -t set,get,incr -P 8 -q"
    # The client is no child of the server, so neither tool follows it.
    load = ["sh", "-c", f"( (until [ -S socket ]; do sleep 0.01; done; {client}) & ); exec {server}"]
    return _compare("Redis", load, 3, rounds, targets=False)


def sample_cost(rounds: int) -> Iterator[Row]:
    rate = 10_000
    ours, perf = time_per_sample(
        rounds, rate, corebusy(f"profile -g -a -F {rate} --"), _perf_record(rate, f"-a {PERF_FASTEST}")
    )
    yield Row("time taken from the workload per sample with `-g`, 10 kHz", "µs", ours, PEER, perf, 1.0)
