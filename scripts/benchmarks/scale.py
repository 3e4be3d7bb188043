"""`report` on a fed-in machine of 1,024 CPUs, against one a tenth its size."""

from collections.abc import Iterator

from .cost import measure, medians
from .programs import BUILD, corebusy, output_of
from .table import Row

# CPUs, tasks, cgroups and symbols.
FULL_SIZE = [1024, 100_000, 10_000, 100_000]
INTERVALS = 3
VIEWS = [
    "--view stat --by cpu",
    "--view stat --by process",
    "--view stat --by process --format json",
    "--view stat --by cgroup",
    "--view profile",
    "--view profile --format folded",
]
# Linear growth is 10x. Sorting and cache misses add some; quadratic growth would be 100x.
MOST_TIME, MOST_MEMORY = 15, 11


def large_machine(rounds: int) -> Iterator[Row]:
    for name, divisor in {"full": 1, "tenth": 10}.items():
        sizes = [size // divisor for size in FULL_SIZE]
        output_of([str(BUILD / "make_recording"), name, *map(str, [*sizes, INTERVALS])])
    for view in VIEWS:
        full, tenth = medians(
            rounds,
            lambda: measure(corebusy(f"report full {view} -o /dev/null")),
            lambda: measure(corebusy(f"report tenth {view} -o /dev/null")),
            pause=0,
        )
        for what, unit, key, most in [
            ("CPU time", "ms", "cpu_s", MOST_TIME),
            ("peak RSS", "MB", "memory_bytes", MOST_MEMORY),
        ]:
            title = f"`report {view}`, large machine, {what}"
            yield Row(title, unit, full[key], "a tenth the size", tenth[key], max_ratio=most)
