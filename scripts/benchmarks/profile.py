"""profile and record beside perf record and perf report."""

import contextlib
import functools
from collections.abc import Iterator
from pathlib import Path

from .cost import measure, medians
from .programs import CPUS, Argv, Figures, corebusy, figures_in, output_of, pinned, running, workload
from .table import Row

# The build-id cache stays in the scratch directory.
PERF = "perf --buildid-dir build-ids"
PERF_FASTEST = "-B -N --no-bpf-event"


def _perf_record(rate: int, flags: str) -> Argv:
    return f"{PERF} record -a -F {rate} -e {{cpu-clock,msr/tsc/}}:S -o perf.data {flags} --".split()


def take_size(name: str) -> int:
    size = Path(name).stat().st_size
    Path(name).unlink()
    return size


def record_and_report(perf_record: Argv, report_flags: str) -> Figures:
    record = measure(perf_record, watch_maps=True, wraps_workload=True)
    report = measure(f"{PERF} report --stdio {report_flags} -i perf.data".split())
    return {
        "cpu_s": record["cpu_s"] + report["cpu_s"],
        "after_work_s": record["after_work_s"] + report["wall_s"],
        "memory_bytes": max(record["memory_bytes"], report["memory_bytes"]),
        "file_bytes": take_size("perf.data"),
    }


def _perf(flags: str, timer: Argv) -> Figures:
    return record_and_report(_perf_record(999, flags) + timer, "--group")


def _record(timer: Argv) -> Figures:
    measure(corebusy("record -a -F 999 -o corebusy.data --") + timer)
    return {"file_bytes": take_size("corebusy.data")}


def _compare(name: str, load: Argv, seconds: int, rounds: int, targets: bool) -> Iterator[Row]:
    """Runs `load` on each CPU beside the tools, so that its memory never counts as theirs."""
    timer = workload(f"sleep seconds={seconds}")
    profile = corebusy("profile -a -F 999 --") + timer
    with contextlib.ExitStack() as stack:
        for cpu in CPUS:
            stack.enter_context(running(pinned(load, cpu)))
        # Fills perf's build-id cache, as a user's earlier runs would have.
        _perf("", workload("sleep seconds=0.1"))
        ours, perf, recorded, fastest = medians(
            rounds,
            lambda: measure(profile, watch_maps=True, wraps_workload=True),
            lambda: _perf("", timer),
            lambda: _record(timer),
            lambda: _perf(PERF_FASTEST, timer),
        )
    ours |= recorded
    both = "`perf record` and `report`"
    for what, key, unit, peer_name, peer, target in (
        ("CPU time", "cpu_s", "ms", both, perf, 0.33),
        ("end of work to answer", "after_work_s", "ms", f"{both}, `{PERF_FASTEST}`", fastest, 0.5),
        ("peak RSS and maps", "memory_bytes", "MB", both, perf, 0.5),
        ("recording size", "file_bytes", "kB", "`perf record`", perf, 0.05),
    ):
        title = f"`profile`, {seconds} s of {name}, {what}"
        yield Row(title, unit, ours[key], peer_name, peer[key], target if targets else None)


def busy_cpus(rounds: int) -> Iterator[Row]:
    return _compare("busy CPUs", workload("spin seconds=1e6"), 10, rounds, targets=True)


def busy_cpus_for_long(rounds: int) -> Iterator[Row]:
    return _compare("busy CPUs", workload("spin seconds=1e6"), 100, rounds, targets=False)


def compile_job(rounds: int) -> Iterator[Row]:
    Path("unit.c").write_text("int twice(int x) { return 2 * x; }\n")
    # Three processes of a few milliseconds for each turn.
    load = ["sh", "-c", "while TMPDIR=. gcc -O1 -c unit.c -o $$.o; do :; done"]
    return _compare("compiling", load, 5, rounds, targets=False)


def many_symbols(rounds: int) -> Iterator[Row]:
    names = [f"function_{number}" for number in range(100_000)]
    lines = [".globl main", "main:", *(f"call {name}" for name in names), "jmp main"]
    for name in names:
        lines += [f".type {name}, @function", f"{name}: mov $500, %eax", "1: dec %eax", "jnz 1b"]
        lines += ["ret", f".size {name}, . - {name}"]
    Path("symbols.s").write_text("\n".join(lines) + "\n")
    output_of("gcc -z noexecstack symbols.s -o symbols".split())
    return _compare("100,000 symbols", ["./symbols"], 2, rounds, targets=False)


def time_per_sample(rounds: int, rate: int, *tools: Argv) -> list[float]:
    """What each tool takes from a workload that it wraps."""
    if int(Path("/proc/sys/kernel/perf_event_max_sample_rate").read_text()) < rate:
        raise RuntimeError(f"kernel.perf_event_max_sample_rate is below {rate}")

    def under(tool: Argv) -> Figures:
        return figures_in(output_of(tool + pinned(workload("gaps seconds=1"))))

    *sides, base = medians(rounds, *(functools.partial(under, tool) for tool in (*tools, [])))
    # By the interrupts that came, as neither tool keeps the rate exactly.
    return [
        (side["interrupted_s"] - base["interrupted_s"]) / (side["gaps"] - base["gaps"])
        for side in sides
    ]


def sample_cost(rounds: int) -> Iterator[Row]:
    rate = 10_000
    ours, perf = time_per_sample(
        rounds, rate, corebusy(f"profile -a -F {rate} --"), _perf_record(rate, PERF_FASTEST)
    )
    name = "time taken from the workload per sample, 10 kHz"
    yield Row(name, "µs", ours, "`perf record`", perf, 1.0)


def recorded_machine(rounds: int) -> Iterator[Row]:
    def peak(*steps: Argv) -> Figures:
        return {"memory_bytes": max(measure(step, watch_maps=True)["memory_bytes"] for step in steps)}

    load = workload("spin seconds=2")
    ours, perf = medians(
        rounds,
        lambda: peak([*corebusy("record -a -o all.data --"), *load], corebusy("report all.data")),
        lambda: peak(
            [*"perf record -a -F 999 -o perf.data --".split(), *load],
            "perf report --stdio -i perf.data".split(),
        ),
    )
    name = "`record -a` and `report`, peak RSS and maps"
    yield Row(name, "MB", ours["memory_bytes"], "`perf record -a` and `report`", perf["memory_bytes"], 0.33)
